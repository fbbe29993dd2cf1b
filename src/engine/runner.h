#pragma once

#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "data/batch.h"
#include "models/detectors/detector.h"

namespace boxwright {

// A batch as a detector sees it. The batch must outlive the result.
Images ImagesOf(const Batch& batch);

// Runs a detector on a device, with an executor for each of the shapes met lately.
class Runner {
 public:
  // A forward pass. It can be taken backward until the next one begins.
  struct Pass {
    Executor& executor;
    Outcome outcome;
  };

  struct PassBytes {
    Footprint device;
    int64_t pixels = 0;  // The batch, and its padded copy if there is one.
    int64_t targets = 0;
  };

  static constexpr size_t kMaxExecutors = 8;

  // Makes another device like the runner's own, which works on these threads.
  using DeviceMaker = std::function<std::unique_ptr<Device>(ThreadPool&)>;

  // With `make_device`, each thread has a lane: a device of its own, for whole images.
  Runner(const Detector& detector, Device& device, ThreadPool& pool, const DeviceMaker& make_device = {});
  ~Runner();

  const Detector& detector() const { return detector_; }
  ThreadPool& pool() const { return pool_; }

  Pass Forward(Task task, const Batch& batch, std::span<const float> weights, Random random);
  // A pass that is not taken backward. Its outcome has only the losses, their weight and the detections.
  Outcome Infer(Task task, const Batch& batch, std::span<const float> weights, Random random);
  PassBytes Measure(Task task, int64_t images, Size size, std::optional<int64_t> arena_limit) const;
  // For the training passes from now on; see Request.
  void LimitArena(std::optional<int64_t> bytes);
  // Every detection from now on is with the same weights.
  void PromiseSameWeights();
  // Gives back the memory of the passes so far.
  void Release();

 private:
  struct Compiled {
    Task task;
    int64_t images;
    Size size;
    std::unique_ptr<Executor> executor;
  };

  struct Lane;

  bool KeepsWeights(Task task) const { return same_weights_ && task == Task::kDetect; }
  bool RunsInLanes(Task task, int64_t images) const;
  int64_t PartsInLanes(Task task, int64_t images) const;
  Pass Forward(Task task, const Images& images, std::span<const float> weights, Random random);
  Request RequestFor(Task task, int64_t images, Size size, std::optional<int64_t> arena_limit) const;
  Executor& ExecutorFor(Task task, int64_t images, Size size);

  const Detector& detector_;
  Device& device_;
  ThreadPool& pool_;
  std::optional<int64_t> arena_limit_;
  bool same_weights_ = false;
  std::list<Compiled> compiled_;  // The latest used first.
  std::vector<std::unique_ptr<Lane>> lanes_;
  bool lanes_hold_memory_ = false;  // Either they do or the runner's own device does.
};

// The largest input that a batch of this many photos can have. A single photo may also stand upright.
Size LargestInput(const Resizer& resizer, int64_t images);

}  // namespace boxwright
