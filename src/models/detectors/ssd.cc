#include "models/detectors/ssd.h"

#include <algorithm>
#include <numeric>

#include "base/overloaded.h"
#include "graph/box_arrays.h"
#include "models/backbones/backbone.h"
#include "models/necks/necks.h"

namespace boxwright {
namespace {

std::vector<Value> AddFeatures(Network& network, const SsdSettings& settings) {
  const std::string owner = "model/_feature_extractor";
  const auto backbone = [&](Use use) {
    return AddBackbone(network, network.image, settings.backbone, use, owner, "classification_backbone");
  };
  const NeckStyle style = {settings.backbone, settings.neck_hyperparams, settings.depthwise_neck};
  return std::visit(
      Overloaded{
          [&](const ExtraMapsSettings& neck) {
            return AddExtraMaps(network, backbone(Use::kExtraMaps), style, neck);
          },
          [&](const PyramidSettings& neck) {
            return AddPyramid(network, backbone(style.depthwise ? Use::kThinPyramid : Use::kPyramid), style,
                              neck, {owner + "/_fpn_features_generator", owner + "/_coarse_feature_layers"});
          },
          [&](const BiFpnSettings& neck) { return AddBiFpn(network, backbone(Use::kPyramid), style, neck); }},
      settings.neck);
}

class Ssd final : public Detector {
 public:
  Ssd(const SsdSettings& settings, int classes, int labels_per_box)
      : Detector(ScalingOf(settings.backbone), settings.pad_to_multiple),
        settings_(settings),
        classes_(classes) {
    Network& network = building();
    std::vector<Value> maps = AddFeatures(network, settings);
    for (size_t level = 0; level < maps.size(); ++level)
      network.landmarks["features/" + std::to_string(level)] = maps[level];
    predictions_ = AddSsdHeads(network, maps, settings, classes);
    maps.insert(maps.begin(), frame());
    anchors_ = network.graph.Add(op::Anchors{settings.anchors}, maps, "anchors");
    boxes_ = network.graph.Add(op::DecodeBoxes{settings.coder}, {predictions_.codes, anchors_}, "boxes");
    detections_ = AddDetections(boxes_, predictions_.logits, settings.post_processing, {});
    losses_ = StageLosses(
        network.graph, predictions_,
        {"Loss/localization_loss", "Loss/classification_loss", settings.huber_delta, settings.class_loss,
         settings.localization_weight / (settings.normalize_localization_by_code_size ? 4.F : 1.F),
         settings.classification_weight, labels_per_box});
    network.landmarks.insert({{"anchors", anchors_},
                              {"box_encodings", predictions_.codes},
                              {"class_logits", predictions_.logits}});
  }

  Size WindowUnit(Size size) const override { return size; }

  Request MakeRequest(Task task, int64_t images, Size size) const override {
    Request request = StartRequest(task, images, size);
    if (task != Task::kTrain) request.results.push_back(detections_);
    if (task == Task::kDetect) return request;
    losses_.AddTo(request, images, RowCount(request, predictions_.codes),
                  settings_.hard_examples.has_value());
    request.results.push_back(anchors_);
    if (settings_.hard_examples) request.results.push_back(boxes_);
    return request;
  }

  Outcome Forward(Task task, const Images& images, Executor& executor, ThreadPool& pool,
                  Random) const override {
    Outcome outcome = StartPass(images, executor, pool);
    if (task != Task::kTrain) outcome.detections = FetchDetections(executor, detections_);
    if (task == Task::kDetect) return outcome;

    const std::span<const Box> anchors = AsBoxes(executor.Fetch(anchors_));
    StageTargets& targets =
        outcome.targets.emplace_back(images.count(), std::ssize(anchors), losses_.labels_per_box());
    std::vector<double> matches(images.count());
    pool.ParallelFor(images.count(), [&](int64_t image, int) {
      targets.Assign(image, Match(settings_.matcher, images.objects[image], anchors),
                     {settings_.coder, classes_, settings_.negative_class_weight}, images.objects[image],
                     anchors);
      if (task == Task::kTrain) targets.MergeLabels(image, images.objects[image]);
      if (!settings_.post_processing.has_background) {
        targets.DropBackgroundColumn(image);
      } else if (settings_.encode_background_as_zeros) {
        std::ranges::replace(targets.Of(image).labels, 0.F, kNoClassLabel);
      }
      const std::span<const float> weights = targets.Of(image).box_weights;
      if (settings_.normalize_by_matches) matches[image] = std::reduce(weights.begin(), weights.end(), 0.0);
    });
    losses_.Feed(executor, targets);
    if (settings_.hard_examples)
      losses_.Mine(executor, *settings_.hard_examples, AsBoxes(executor.Fetch(boxes_)), targets, pool);
    outcome.weight = Normalize(task, matches, targets);
    losses_.Fetch(executor, outcome.losses);
    return outcome;
  }

 private:
  // The original evaluates one photo at a time, and averages the losses.
  static double Normalize(Task task, std::span<const double> matches, StageTargets& targets) {
    if (task == Task::kTrain) return std::reduce(matches.begin(), matches.end());
    for (int64_t image = 0; image < targets.images; ++image)
      targets.Scale(image, static_cast<float>(1 / std::max(matches[image], 1.0)));
    return static_cast<double>(targets.images);
  }

  SsdSettings settings_;
  int classes_;
  Predictions predictions_;
  Value anchors_ = 0, boxes_ = 0, detections_ = 0;
  StageLosses losses_;
};

}  // namespace

std::unique_ptr<Detector> MakeSsd(const SsdSettings& settings, int classes, int labels_per_box) {
  return std::make_unique<Ssd>(settings, classes, labels_per_box);
}

}  // namespace boxwright
