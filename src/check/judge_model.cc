#include "check/judge_model.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/tally.h"
#include "base/text.h"
#include "engine/freezing.h"
#include "engine/runner.h"
#include "engine/weights/starting.h"
#include "graph/binding.h"
#include "train/model_folder.h"
#include "train/preparation.h"

namespace boxwright::check {
namespace {

class ModelJudge {
 public:
  ModelJudge(const Job& job, const CheckOptions& options, StartingFiles& files, Observer& observer)
      : job_(job), options_(options), files_(files), observer_(observer), model_(job.model) {}

  Findings Judge() && {
    JudgeSwitchedOff();
    if (options_.model_dir) Attempt([&] { OpenRun(options_.model_dir.value()); });
    if (!resumed_) Attempt([&] { OpenStartingWeights(); });
    Attempt([&] {
      const std::unique_ptr<Detector> detector =
          dialect_ ? MakeDetector(model_, *dialect_) : MakeDetector(model_);
      Attempt([&] { CompareWithWeights(detector->network()); });
      JudgeBatchNorm(detector->graph());
      JudgeMovingStatistics(detector->graph());
      Bind(detector->graph(), detector->MakeRequest(Task::kTrain, 1, LargestInput(model_.resizer, 1)));
      Append(FreezeVariables(job_.train, *detector), findings_);
    });
    return std::move(findings_);
  }

 private:
  void Attempt(const auto& work) {
    try {
      work();
    } catch (const Error& error) {
      Append(error.findings(), findings_);
    }
  }

  void OpenRun(const std::string& model_dir) {
    resumed_ = files_.Resumable(model_dir);
    if (!resumed_) return;
    dialect_ = ReadDialect(*resumed_);
    Append(CompareWithRun(job_, model_dir), findings_);
  }

  bool WasReportedMissing(const StartingWeights& weights) const {
    return std::ranges::any_of(job_.findings, [&](const Finding& finding) {
      return finding.severity == Severity::kError && finding.where == weights.where;
    });
  }

  void OpenStartingWeights() {
    const std::optional<StartingWeights>& weights = job_.train.starting_weights;
    if (!weights) {
      findings_.push_back(
          {Severity::kAdvice, "no-starting-weights", job_.places.Of("train_config"),
           "there is no fine_tune_checkpoint, and random weights need many times the steps and photos",
           "Name a checkpoint of the zoo, or a backbone; see docs/starting-weights.md."});
    } else if (!WasReportedMissing(*weights)) {
      source_ = &files_.Weights(*weights, observer_);
      dialect_ = source_->dialect();
      JudgePixels();
    }
  }

  void JudgePixels() {
    const auto* center_net = std::get_if<CenterNetSettings>(&model_.detector);
    if (center_net == nullptr || source_->is_tf2() ||
        (!center_net->reverses_channels && center_net->scaling == PixelScaling()))
      return;
    findings_.push_back(
        {Severity::kWarning, "weights-pixels", ModelPlace(job_, "feature_extractor"),
         fmt::format("channel_means, channel_stds and bgr_ordering {} that {} expects",
                     dialect_ == Dialect::kKeras ? "change the pixels" : "give way to the pixels",
                     source_->name()),
         "Remove them."});
  }

  void CompareWithWeights(const Network& network) {
    if (source_) {
      const auto compare = options_.precedes_run ? MatchStartingWeights : VerifyStartingWeights;
      Append(compare(*source_, job_.train.starting_weights.value(), network), findings_);
    }
    if (!resumed_) return;
    RequireClassCount(*resumed_, network, model_.num_classes);
    RequireFit(*resumed_, network.graph);
  }

  void JudgeSwitchedOff() {
    const auto warn_if = [&](bool holds, const std::string& field, std::string_view cause, const char* fix) {
      if (holds)
        findings_.push_back({Severity::kWarning, "model-switched-off", ModelPlace(job_, field),
                             fmt::format("{} {}", field, cause), fix});
    };
    const auto judge = [&](const auto& head, const std::string& box_field, const std::string& class_field,
                           const std::string& post_field) {
      warn_if(head.localization_weight == 0, box_field, "is 0, so the boxes are not learnt", "Set it to 1.");
      warn_if(head.classification_weight == 0, class_field, "is 0, so the classes are not learnt",
              "Set it to 1.");
      warn_if(head.post_processing.scores != ScoreKind::kIdentity &&
                  head.post_processing.nms.score_threshold >= 1,
              post_field + ".batch_non_max_suppression.score_threshold",
              "is above every score, so nothing will be detected", "Scores lie from 0 to 1.");
    };
    if (const auto* ssd = std::get_if<SsdSettings>(&model_.detector)) {
      judge(*ssd, "loss.localization_weight", "loss.classification_weight", "post_processing");
    } else if (const auto* center_net = std::get_if<CenterNetSettings>(&model_.detector)) {
      warn_if(center_net->size_weight == 0, "object_detection_task",
              "gives sizes a weight of 0, so the boxes are not learnt",
              "Set task_loss_weight to 1 and scale_loss_weight to 0.1.");
      warn_if(center_net->heat_weight == 0, "object_center_params.object_center_loss_weight",
              "is 0, so the classes are not learnt", "Set it to 1.");
    } else {
      judge(std::get<FasterRcnnSettings>(model_.detector).classifier, "second_stage_localization_loss_weight",
            "second_stage_classification_loss_weight", "second_stage_post_processing");
    }
  }

  void JudgeBatchNorm(const Graph& graph) {
    if (job_.train.batch_size > 1 || !UsesBatchStatistics(graph)) return;
    findings_.push_back(
        {Severity::kWarning, "batch-of-one", job_.places.Of("train_config.batch_size"),
         "batch_size is 1 and batch norm is trained, so it normalises each photo by itself, and "
         "the model will detect far worse than its loss suggests",
         fmt::format("Raise batch_size to 8 or more.{}",
                     std::holds_alternative<SsdSettings>(model_.detector)
                         ? " With starting weights, freeze_batchnorm: true helps too."
                         : "")});
  }

  void JudgeMovingStatistics(const Graph& graph) {
    // A shorter run is a trial, whose scores nobody reads.
    constexpr int64_t kLeastSteps = 100;
    double decay = 0;
    for (const Node& node : graph.nodes()) {
      const auto* norm = std::get_if<op::BatchNorm>(&node.op);
      if (norm != nullptr && norm->batch_statistics && norm->decay < 1)
        decay = std::max<double>(decay, norm->decay);
    }
    const double stale = std::pow(decay, job_.train.steps);
    if (job_.train.steps < kLeastSteps || stale < 0.5) return;
    findings_.push_back(
        {Severity::kWarning, "batch-norm-slow", job_.places.Of("train_config.num_steps"),
         fmt::format("batch norm has a decay of {:.6g}, so after {} steps {:.0f}% of its moving statistics "
                     "are those it began with, and the model may detect far worse than its loss suggests",
                     decay, job_.train.steps, 100 * stale),
         fmt::format("Train for {:.0f} steps or more.{}", std::ceil(3 / (1 - decay) / 1000 - 0.01) * 1000,
                     std::holds_alternative<SsdSettings>(model_.detector)
                         ? " Or set each batch_norm's decay to 0.9, with "
                           "override_base_feature_extractor_hyperparams: true."
                         : "")});
  }

  const Job& job_;
  const CheckOptions& options_;
  StartingFiles& files_;
  Observer& observer_;
  const ModelSettings& model_;
  std::optional<Dialect> dialect_;  // That of the weights.
  const CheckpointReader* resumed_ = nullptr;
  const WeightSource* source_ = nullptr;
  Findings findings_;
};

}  // namespace

Findings JudgeModel(const Job& job, const CheckOptions& options, StartingFiles& files, Observer& observer) {
  return ModelJudge(job, options, files, observer).Judge();
}

Findings JudgeMemory(const Job& job, const CheckOptions& options, const StartingFiles& files,
                     Observer& observer) {
  const std::string model_dir = options.model_dir.value_or("");
  try {
    const Preparation prepared(job, {.model_dir = model_dir, .machine = options.machine},
                               StartingPoint(job, model_dir, observer, files), observer);
    const MemoryPlan& memory = prepared.memory;
    if (memory.pass.images == job.train.batch_size) return {};
    return {{Severity::kAdvice, "batch-split", job.places.Of("train_config.batch_size"),
             fmt::format("a batch of {} does not fit in {} MiB, so it will be run {} at a time",
                         job.train.batch_size, memory.budget >> 20, Counted(memory.pass.images, "image")),
             "Nothing need be done. boxwright plan gives the memory and the time."}};
  } catch (const Error& error) {
    return error.findings();
  }
}

}  // namespace boxwright::check
