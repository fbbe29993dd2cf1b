#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "graph/executor.h"
#include "graph/precision.h"
#include "plugin/entry_point.h"

namespace boxwright::libtorch {

struct Card {
  std::string name;
  int64_t free_bytes = 0;
  bool has_bfloat16 = false;
};

// The program's ThreadPool::ParallelFor. The plug-in's copy of that code cannot work on the program's pool:
// each has its own table of who waits on an atomic, and would not wake the other.
using ParallelFor = std::function<void(int64_t count, const std::function<void(int64_t, int)>& task)>;

struct DeviceOptions {
  ParallelFor parallel_for;
  std::optional<int> card;  // None for LibTorch's CPU kernels, on which the executor is tested.
  Precision precision = Precision::kF32;
  // For the CPU kernels: they run out of memory beyond this, as a card would.
  std::optional<int64_t> capacity;
};

}  // namespace boxwright::libtorch

// At least 1. Throws gpu-unusable, with the cause, if there is none.
BOXWRIGHT_ENTRY_POINT int BoxwrightCountCards();
// This starts CUDA on it.
BOXWRIGHT_ENTRY_POINT void BoxwrightOpenCard(int index, boxwright::libtorch::Card& card);
// Passes throw out-of-gpu-memory or gpu-failed.
BOXWRIGHT_ENTRY_POINT void BoxwrightMakeDevice(const boxwright::libtorch::DeviceOptions& options,
                                               std::unique_ptr<boxwright::Device>& device);
// The most that LibTorch's arrays have come to since the last call. `card` is as in DeviceOptions.
BOXWRIGHT_ENTRY_POINT int64_t BoxwrightTakePeakBytes(const std::optional<int>& card);
