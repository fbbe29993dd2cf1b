#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/observer.h"
#include "base/thread_pool.h"
#include "config/job.h"
#include "engine/checkpoints.h"
#include "engine/weights/source.h"

namespace boxwright {

// The files that a run may start from, opened once for the checks and the run. Copies share them.
class StartingFiles {
 public:
  // The checkpoint that training into the folder would go on from, or null. It is opened again if another run
  // has saved since the last call.
  const CheckpointReader* Resumable(const std::string& model_dir);
  const WeightSource& Weights(const StartingWeights& settings, Observer& observer);

 private:
  std::shared_ptr<const CheckpointReader> latest_;
  std::shared_ptr<const WeightSource> weights_;
};

// Where a run's state comes from: the latest checkpoint of its folder, else its starting weights, else
// nowhere.
class StartingPoint {
 public:
  StartingPoint(const Job& job, const std::string& model_dir, Observer& observer, StartingFiles files = {});
  // For a worker that takes the primary's choices, and will be sent its state.
  StartingPoint(const Job& job, const RunRecord& primarys, Observer& observer)
      : job_(job), observer_(observer), dialect_(primarys.dialect), given_(primarys) {}

  Dialect dialect() const { return dialect_; }
  // The checkpoint that is resumed, or "".
  std::string checkpoint() const { return resumed_ ? resumed_->prefix() : ""; }
  int64_t step() const { return resumed_ ? ReadStep(*resumed_).value() : 0; }
  std::optional<RunRecord> record() const { return resumed_ ? ReadRunRecord(*resumed_) : given_; }

  void Fill(const Network& network, Random random, ThreadPool& pool, TrainingState& state) const;

 private:
  const Job& job_;
  Observer& observer_;
  StartingFiles files_;
  const CheckpointReader* resumed_ = nullptr;
  const WeightSource* source_ = nullptr;
  Dialect dialect_;
  std::optional<RunRecord> given_;
};

}  // namespace boxwright
