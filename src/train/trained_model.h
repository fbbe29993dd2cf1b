#pragma once

#include <span>

#include "base/observer.h"
#include "base/pages.h"
#include "config/job.h"
#include "engine/checkpoints.h"
#include "train/rig.h"

namespace boxwright {

// A detector with the weights of a checkpoint, for scoring or detecting.
class TrainedModel {
 public:
  TrainedModel(const Job& job, const CheckpointReader& checkpoint, const MachineOptions& machine,
               Observer& observer)
      : rig_(job.model, ReadDialect(checkpoint), machine), weights_(rig_.graph().flat_size()) {
    observer.Report(rig_.Notes());
    RequireClassCount(checkpoint, rig_.detector().network(), job.model.num_classes);
    observer.Report(RestoreWeights(checkpoint, rig_.graph(), job.eval.use_moving_averages, weights_.span()));
    rig_.runner().PromiseSameWeights();
  }

  Rig& rig() { return rig_; }
  const Rig& rig() const { return rig_; }
  Runner& runner() { return rig_.runner(); }
  std::span<const float> weights() const { return weights_.span(); }

 private:
  Rig rig_;
  Pages weights_;
};

}  // namespace boxwright
