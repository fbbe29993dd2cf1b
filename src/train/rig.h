#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/arithmetic.h"
#include "base/error.h"
#include "cpu/executor/device.h"
#include "engine/runner.h"
#include "train/gpu.h"

namespace boxwright {

// What is not given is chosen to suit the machine.
struct MachineOptions {
  std::optional<int> threads;
  std::optional<int64_t> memory_bytes;
  std::optional<std::string> instruction_set;
  std::optional<Precision> precision;
  cpu::Profile* profile = nullptr;
  int workers = 1;         // They share each batch.
  int workers_here = 1;    // They share the cores and the memory.
  std::optional<Gpu> gpu;  // None for the CPU.

  int ThreadCount() const;
  int64_t Budget() const;
  std::string DeviceName() const { return gpu ? gpu->name : "cpu"; }
  // Not given, it is f32 on any processor, as long as the bf16 engines have not been tried on real ones.
  Precision ChosenPrecision() const { return precision.value_or(Precision::kF32); }
};

// Other programs need room to grow too.
constexpr int64_t BudgetWithin(int64_t available_bytes) { return available_bytes / 8 * 7; }

// A detector with the threads, the device and the memory budget that it runs in.
class Rig {
 public:
  Rig(const ModelSettings& model, Dialect dialect, const MachineOptions& machine, int pieces);
  // For results that need not repeat those of another run.
  Rig(const ModelSettings& model, Dialect dialect, const MachineOptions& machine);

  Detector& detector() { return *detector_; }
  const Graph& graph() const { return detector_->graph(); }
  ThreadPool& pool() { return pool_; }
  Device& device() { return *device_; }
  Runner& runner() { return runner_; }
  const Runner& runner() const { return runner_; }
  int threads() const { return pool_.size(); }
  int workers() const { return workers_; }
  // The most of a batch that a worker gets.
  int64_t ShareOf(int64_t batch) const { return DivideUp(batch, workers_); }
  int64_t budget() const { return budget_; }
  const std::optional<Gpu>& gpu() const { return gpu_; }
  Precision precision() const { return precision_; }
  bool EmulatesPrecision() const;
  // A note if it does.
  Findings Notes() const;

 private:
  int workers_;
  int64_t budget_;
  std::optional<Gpu> gpu_;
  Precision precision_;
  ThreadPool pool_;
  std::unique_ptr<Detector> detector_;
  std::unique_ptr<Device> device_;
  Runner runner_;
};

}  // namespace boxwright
