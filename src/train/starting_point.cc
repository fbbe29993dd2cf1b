#include "train/starting_point.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "engine/weights/open.h"
#include "engine/weights/starting.h"
#include "formats/checkpoint_folder.h"

namespace boxwright {

const CheckpointReader* StartingFiles::Resumable(const std::string& model_dir) {
  if (model_dir.empty()) return nullptr;
  if (IsExportedModel(model_dir)) {
    throw Error("checkpoint-in-model-dir", model_dir,
                "this is the folder of an exported model, not of a training run",
                "Name it as fine_tune_checkpoint, and give --model_dir a new folder.");
  }
  const std::optional<std::string> latest = LatestCheckpoint(model_dir);
  if (!latest) return nullptr;
  if (!latest_ || latest_->prefix() != *latest) latest_ = std::make_shared<CheckpointReader>(*latest);
  const std::optional<int64_t> step = ReadStep(*latest_);
  if (!step) {
    throw Error("checkpoint-in-model-dir", *latest,
                "this is not a TensorFlow 2 training checkpoint, so it cannot be resumed, and new ones would "
                "replace it",
                "Name it as fine_tune_checkpoint, and give --model_dir a new folder.");
  }
  // A run of ours that never took a step has nothing to keep, and its config may since have been corrected.
  if (step == 0 && ReadRunRecord(*latest_)) return nullptr;
  return latest_.get();
}

const WeightSource& StartingFiles::Weights(const StartingWeights& settings, Observer& observer) {
  if (!weights_) weights_ = OpenWeights(settings.path, observer);
  return *weights_;
}

StartingPoint::StartingPoint(const Job& job, const std::string& model_dir, Observer& observer,
                             StartingFiles files)
    : job_(job),
      observer_(observer),
      files_(std::move(files)),
      resumed_(files_.Resumable(model_dir)),
      dialect_(job.model.backbone().dialect) {
  if (resumed_) {
    dialect_ = ReadDialect(*resumed_);
  } else if (job.train.starting_weights) {
    source_ = &files_.Weights(*job.train.starting_weights, observer);
    dialect_ = source_->dialect();
  }
}

void StartingPoint::Fill(const Network& network, Random random, ThreadPool& pool,
                         TrainingState& state) const {
  if (resumed_) {
    observer_.Report(RestoreState(*resumed_, network.graph, state));
    observer_.Say(
        fmt::format("Resuming from {}, at step {}.{}", resumed_->prefix(), state.step,
                    job_.train.starting_weights ? " fine_tune_checkpoint is for new runs only." : ""));
    return;
  }
  InitializeWeights(network.graph, random, pool, state.weights.span());
  if (source_) {
    const LoadReport report =
        LoadStartingWeights(*source_, *job_.train.starting_weights, network, state.weights.span());
    observer_.Report(report.findings);
    observer_.Say(report.summary);
  } else {
    observer_.Say("Starting from random weights.");
  }
  if (dialect_ != Dialect::kKeras || (source_ && !source_->is_tf2())) {
    const std::string where = source_ ? job_.train.starting_weights->where : "feature_extractor.type";
    observer_.Report({Portability(network, job_.model, where)});
  }
  if (state.averages) std::ranges::copy(state.weights.span(), state.averages->span().begin());
}

}  // namespace boxwright
