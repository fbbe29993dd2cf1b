#pragma once

#include <list>
#include <memory>
#include <span>

#include "data/batch.h"
#include "models/detector.h"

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

  Runner(const Detector& detector, Device& device, ThreadPool& pool);

  const Detector& detector() const { return detector_; }
  ThreadPool& pool() const { return pool_; }

  Pass Forward(Task task, const Batch& batch, std::span<const float> weights, Random random);
  // The memory that such a pass takes, its batch included.
  int64_t PassBytes(Task task, int64_t images, Size size) const;
  // The most images, up to `limit`, whose pass fits in `bytes`. It may be 0.
  int64_t MostImages(Task task, int64_t limit, Size size, int64_t bytes) const;

 private:
  struct Compiled {
    Task task;
    int64_t images;
    Size size;
    std::unique_ptr<Executor> executor;
  };

  Executor& ExecutorFor(Task task, int64_t images, Size size);

  const Detector& detector_;
  Device& device_;
  ThreadPool& pool_;
  std::list<Compiled> compiled_;  // The latest used first.
};

// The largest input that a batch of this many photos can have.
Size LargestInput(const Resizer& resizer, int64_t images);

}  // namespace boxwright
