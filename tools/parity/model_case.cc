#include <algorithm>
#include <cmath>
#include <functional>

#include "comparison.h"
#include "config/job.h"
#include "data/input_pipeline.h"
#include "engine/checkpoints.h"
#include "engine/trainer.h"
#include "formats/checkpoint_folder.h"
#include "graph/box_arrays.h"
#include "storage/files.h"
#include "train/rig.h"
#include "variables.h"

namespace boxwright::parity {
namespace {

constexpr double kInferenceTolerance = 5e-5;
constexpr double kTrainingTolerance = 3e-3;

std::vector<float> OneHot(std::span<const float> labels, int64_t columns, int first_label) {
  std::vector<float> rows;
  for (const float label : labels) {
    for (int64_t column = 0; column < columns; ++column)
      rows.push_back(label == static_cast<float>(column + first_label) ? 1 : 0);
  }
  return rows;
}

// The original drops the anchors that cross the image's edge, where we mask them.
class AnchorFilter {
 public:
  explicit AnchorFilter(std::span<const float> inside = {}) : inside_(inside) {}

  template <typename Values>
  std::vector<float> operator()(const Values& values, int64_t columns) const {
    std::vector<float> kept;
    for (size_t i = 0; i < values.size(); ++i) {
      if (inside_.empty() || inside_[i / columns % inside_.size()] != 0)
        kept.push_back(static_cast<float>(values[i]));
    }
    return kept;
  }

 private:
  std::span<const float> inside_;
};

// The original's draws cannot be repeated.
Job WithoutDroppedBlocks(Job job) {
  job.model.backbone().drops_blocks = false;
  return job;
}

class ModelCase {
 public:
  explicit ModelCase(Comparison& comparison)
      : comparison_(comparison),
        job_(WithoutDroppedBlocks(
            LoadJob(JoinPath(comparison.folder(), kConfigFileName), "", Purpose::kTrain))),
        rig_(job_.model, job_.model.backbone().dialect, comparison.machine()),
        variables_(comparison, rig_.graph()),
        state_(rig_.graph(), job_.train.optimizer) {}

  void Compare() {
    variables_.Fill(state_.weights.span());
    variables_.CompareWeights(state_.weights.span());
    CompareCheckpoints();
    CompareInput();
    CompareForward(Task::kDetect, "infer/", kInferenceTolerance);
    CompareForward(Task::kTrain, "train/", kTrainingTolerance);
    CompareDetections();
    CompareStep();
  }

 private:
  bool IsCenterNet() const { return std::holds_alternative<CenterNetSettings>(job_.model.detector); }

  // The original's are in the order that its backbone reads, and ours are reversed within the network.
  void MatchChannelOrder() {
    const std::vector<Node>& nodes = rig_.graph().nodes();
    if (!std::ranges::contains(nodes, "blue_first", &Node::layer)) return;
    float* pixels = batch_.pixels.data();
    for (int64_t i = 0; i < batch_.pixels.size(); i += 3) std::swap(pixels[i], pixels[i + 2]);
  }

  static std::vector<float> Minus(std::span<const float> after, std::span<const float> before) {
    std::vector<float> changes(after.size());
    std::ranges::transform(after, before, changes.begin(), std::minus());
    return changes;
  }

  void CompareCheckpoints() {
    const std::string folder = JoinPath(comparison_.folder(), "checkpoint");
    if (!Exists(folder)) return;
    TrainingState read(rig_.graph(), job_.train.optimizer);
    RestoreWeights(CheckpointReader(ResolveCheckpoint(folder)), rig_.graph(), false, read.weights.span());
    comparison_.Add("checkpoint", LargestDifference(read.weights.span(), state_.weights.span()), 0);

    const CheckpointReader trained(ResolveCheckpoint(JoinPath(comparison_.folder(), "train_checkpoint")));
    Require(RestoreState(trained, rig_.graph(), read).empty() && read.step == 1,
            "train_checkpoint was read in part");
    std::vector<float> changes = Minus(read.weights.span(), state_.weights.span());
    // After one step, the momentum is the change.
    for (const Variable& variable : rig_.graph().variables()) {
      if (variable.role != Variable::Role::kTrained) continue;
      comparison_.Add("train_checkpoint, momentum of " + variable.label,
                      LargestDifference(variable.In(std::span(changes)),
                                        variable.In(read.optimizer.slots()[0].values.span())),
                      1e-5);
    }
  }

  // The passes then read the recorded pixels, so that each check stands alone.
  void CompareInput() {
    InputPipeline(job_.train_input, job_.model.resizer, rig_.detector().network().scaling, 0)
        .Read(0, job_.train.batch_size, rig_.pool(), batch_);
    MatchChannelOrder();
    comparison_.Relative("input/images", batch_.pixels.span(), 1e-5);
    std::vector<float> shapes, boxes, labels, weights;
    for (const Sample& sample : batch_.samples) {
      shapes.insert(shapes.end(), {static_cast<float>(sample.true_size.height),
                                   static_cast<float>(sample.true_size.width), 3});
      std::vector<Object> objects = sample.objects;
      objects.resize(job_.train_input.max_number_of_boxes, {.weight = 0});
      for (const Object& object : objects) {
        std::ranges::copy(AsFloats({&object.box, 1}), std::back_inserter(boxes));
        labels.push_back(static_cast<float>(object.class_id));
        weights.push_back(object.weight);
      }
    }
    comparison_.Exact("input/true_shapes", shapes);
    comparison_.Absolute("input/boxes", boxes, 1e-6);
    comparison_.Exact("input/classes", OneHot(labels, job_.model.num_classes, 1));
    comparison_.Exact("input/weights", weights);
    const std::vector<float> pixels = comparison_.Recorded("input/images");
    Require(std::ssize(pixels) == batch_.pixels.size(), "the images have another size");
    std::ranges::copy(pixels, batch_.pixels.data());
    MatchChannelOrder();
  }

  void CompareForward(Task task, const std::string& prefix, double tolerance) {
    const Detector& detector = rig_.detector();
    const std::map<std::string, Value>& landmarks = detector.network().landmarks;
    Request request = detector.MakeRequest(task, std::ssize(batch_.samples), batch_.size);
    for (const auto& [name, value] : landmarks) request.results.push_back(value);
    const std::unique_ptr<Executor> executor = rig_.device().Compile(detector.graph(), request);
    executor->Begin(state_.weights.span(), Random(0));
    Outcome outcome = detector.Forward(task, ImagesOf(batch_), *executor, rig_.pool(), Random(0));

    const bool has_proposals = landmarks.contains("proposals");
    const AnchorFilter filter =
        has_proposals ? AnchorFilter(executor->Fetch(landmarks.at("anchors_inside"))) : AnchorFilter();
    for (const auto& [recorded, entry] : comparison_.file().entries()) {
      if (!recorded.starts_with(prefix)) continue;
      const std::string name = recorded.substr(prefix.size());
      if (name == "num_proposals") {
        comparison_.Exact(recorded, CountBoxes(AsBoxes(executor->Fetch(landmarks.at("proposals")))));
        continue;
      }
      const AnchorFilter rows = name == "anchors" || name.starts_with("rpn_") ? filter : AnchorFilter();
      comparison_.Relative(recorded, rows(executor->Fetch(landmarks.at(name)), entry.shape.back()),
                           name == "anchors" ? 1e-6 : tolerance);
    }
    if (task != Task::kTrain || IsCenterNet()) return;
    if (!has_proposals) return CompareTargets("targets/", outcome.targets[0], filter);
    CompareTargets("rpn_targets/", outcome.targets[0], filter);
    CompareTargets("targets/", FromRecordedProposals(outcome.targets[1]), AnchorFilter());
  }

  // Our own proposals may differ by as much as anything in training does, and target boxes may not.
  const StageTargets& FromRecordedProposals(StageTargets& targets) {
    comparison_.Relative("targets/boxes", targets.boxes, kTrainingTolerance);
    const std::vector<float> proposals = comparison_.Recorded("train/proposals");
    for (int64_t image = 0; image < targets.images; ++image) {
      std::vector<Object> objects = batch_.samples[image].objects;
      for (Object& object : objects) object.box = ToPixels(object.box, batch_.size);
      AssignTargets({.num_classes = job_.model.num_classes}, objects,
                    AsBoxes(proposals).subspan(image * targets.rows, targets.rows),
                    targets.Of(targets.match, image), targets.Of(image));
    }
    return targets;
  }

  std::vector<float> CountBoxes(std::span<const Box> boxes) const {
    std::vector<float> counts(batch_.samples.size());
    for (size_t i = 0; i < boxes.size(); ++i)
      counts[i * counts.size() / boxes.size()] += boxes[i] == Box() ? 0 : 1;
    return counts;
  }

  void CompareTargets(const std::string& prefix, const StageTargets& targets, const AnchorFilter& filter) {
    const int64_t columns = comparison_.file().Get(prefix + "classes").shape.back();
    comparison_.Exact(prefix + "match", filter(targets.match, 1));
    comparison_.Relative(prefix + "boxes", filter(targets.boxes, 4), kInferenceTolerance);
    comparison_.Exact(prefix + "box_weights", filter(targets.box_weights, 1));
    comparison_.Exact(prefix + "classes", OneHot(filter(targets.labels, 1), columns, columns == 1 ? 1 : 0));
    std::vector<float> weights;
    for (const float weight : filter(targets.class_weights, 1))
      weights.insert(weights.end(), columns, weight);
    comparison_.Exact(prefix + "class_weights", weights);
  }

  void CompareDetections() {
    Outcome outcome = rig_.runner().Forward(Task::kDetect, batch_, state_.weights.span(), Random(0)).outcome;
    std::vector<float> counts, boxes, scores, classes, sources;
    for (std::vector<Detection>& detections : outcome.detections) {
      counts.push_back(static_cast<float>(detections.size()));
      detections.resize(comparison_.file().Get("detections/scores").shape.back(), {.class_id = 1});
      for (const Detection& found : detections) {
        std::ranges::copy(AsFloats({&found.box, 1}), std::back_inserter(boxes));
        scores.push_back(found.score);
        classes.push_back(static_cast<float>(found.class_id - 1));
        sources.push_back(static_cast<float>(found.source));
      }
    }
    comparison_.Exact("detections/count", counts);
    comparison_.Relative("detections/boxes", boxes, kInferenceTolerance);
    comparison_.Relative("detections/scores", scores, kInferenceTolerance);
    comparison_.Exact("detections/classes", classes);
    if (!IsCenterNet()) comparison_.Exact("detections/source_index", sources);
  }

  void CompareStep() {
    const std::vector<float> before(state_.weights.span().begin(), state_.weights.span().end());
    Trainer trainer(rig_.runner(), job_.train, state_);
    trainer.Accumulate(batch_, Random(0));
    const StepReport report = trainer.Finish();
    for (const auto& [name, entry] : comparison_.file().entries()) {
      if (!name.starts_with("loss/")) continue;
      const auto loss = std::ranges::find(report.losses, "L" + name.substr(1), &Loss::tag);
      Require(loss != report.losses.end(), "we have no " + name);
      comparison_.Relative(name, std::vector{static_cast<float>(loss->value)}, 2e-4);
    }
    comparison_.Absolute("step/learning_rate", std::vector{report.learning_rate}, 1e-7);
    comparison_.Relative("step/global_norm", std::vector{static_cast<float>(report.gradient_norm)}, 1e-2);
    variables_.CompareGradients(trainer.gradients(), comparison_.Recorded("step/global_norm").at(0));
    trainer.Apply(report);
    variables_.CompareChanges(Minus(state_.weights.span(), before));
  }

  Comparison& comparison_;
  Job job_;
  Rig rig_;
  Variables variables_;
  TrainingState state_;
  Batch batch_;
};

}  // namespace

void CompareModel(Comparison& comparison) { ModelCase(comparison).Compare(); }

}  // namespace boxwright::parity
