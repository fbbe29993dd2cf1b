#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>

#include "base/observer.h"
#include "base/thread_pool.h"
#include "graph/executor.h"
#include "graph/precision.h"

// Choosing a GPU, and what it adds to the account of memory. Only a real one needs the plug-in.
namespace boxwright {

struct Gpu {
  enum class Kind {
    kCard,
    kStandIn,  // LibTorch's CPU kernels, on which the GPU's executor is tested.
    kPlanned,  // Not here: its memory can be forecast, but nothing can be run.
  };

  Kind kind = Kind::kPlanned;
  std::string name;
  int64_t budget = 0;  // Of its own memory.
  int index = 0;
  bool has_bfloat16 = true;

  // What a pass takes of the budget, from its footprint's `gpu`.
  int64_t BytesFor(int64_t array_bytes) const;
  // What LibTorch and CUDA take of the host's memory.
  int64_t LibraryBytes() const;
  // The most that its arrays have come to.
  int64_t TakePeakBytes() const;
  // Throws precision-unsupported.
  std::unique_ptr<Device> MakeDevice(ThreadPool& pool, Precision precision) const;
};

// For a MachineOptions. PlanTraining then splits the batch for it, or throws out-of-gpu-memory.
// `total_bytes` is the memory that it is sold with.
Gpu PlannedGpu(std::string name, int64_t total_bytes);

inline constexpr std::array<std::string_view, 4> kDeviceChoices = {"auto", "cpu", "cuda", "torch-cpu"};

struct GpuRequest {
  std::string device = "auto";
  std::optional<int64_t> memory_bytes;
  // Among the workers on this machine, who take the GPUs in turn.
  int rank = 0;
  int workers = 1;
};

// None for the CPU. Says which GPU it is, or why one that is there is not used. `root` is where /dev is.
std::optional<Gpu> ChooseGpu(const GpuRequest& request, Observer& observer, const std::string& root = "/");

}  // namespace boxwright
