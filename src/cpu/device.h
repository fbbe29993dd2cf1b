#pragma once

#include <map>
#include <memory>
#include <string>

#include "base/thread_pool.h"
#include "cpu/tuning.h"
#include "graph/executor.h"

namespace boxwright::cpu {

// Seconds spent in each layer, forward and backward.
struct LayerTime {
  double forward = 0;
  double backward = 0;
};
using Profile = std::map<std::string, LayerTime>;

// The pool, and the profile if there is one, must outlive the device.
std::unique_ptr<Device> MakeDevice(ThreadPool& pool, const Tuning& tuning, Profile* profile = nullptr);

}  // namespace boxwright::cpu
