#pragma once

#include <memory>

#include "base/thread_pool.h"
#include "cpu/profile.h"
#include "cpu/tuning.h"
#include "graph/executor.h"

namespace boxwright::cpu {

// The pool, and the profile if there is one, must outlive the device.
std::unique_ptr<Device> MakeDevice(ThreadPool& pool, const Tuning& tuning, Profile* profile = nullptr);

}  // namespace boxwright::cpu
