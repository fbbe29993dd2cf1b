#include "models/detectors/faster_rcnn.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "graph/box_arrays.h"
#include "models/backbones/backbone.h"
#include "models/necks/necks.h"

namespace boxwright {
namespace {

constexpr MatcherSettings kAnchorMatcher = {0.7F, 0.3F, true, true};
constexpr MatcherSettings kProposalMatcher = {};

std::vector<Object> InPixels(std::span<const Object> objects, Size size) {
  std::vector<Object> scaled(objects.begin(), objects.end());
  for (Object& object : scaled) object.box = ToPixels(object.box, size);
  return scaled;
}

float ShareOfOne(size_t count) { return 1 / static_cast<float>(std::max<size_t>(count, 1)); }

std::vector<Value> AddMaps(Network& network, const FasterRcnnSettings& settings) {
  if (!settings.pyramid) return {AddProposalFeatures(network, settings.backbone, settings.stride)};
  const std::string owner = "model/_feature_extractor_for_proposal_features";
  return AddPyramid(
      network,
      AddBackbone(network, network.image, settings.backbone, Use::kPyramid, owner, "classification_backbone"),
      {settings.backbone, settings.neck_hyperparams}, *settings.pyramid,
      {owner + "/fpn_features_generator", owner + "/coarse_feature_layers"});
}

// A box is cut from one level. That is the last but one for sides from 224 to 448 pixels, and a level lower
// for each halving.
Value AddCrops(Graph& graph, const std::vector<Value>& maps, Value proposals, Value frame, int size) {
  const auto levels = static_cast<int>(maps.size());
  const auto least_area = [&](int level) { return std::ldexp(224.F * 224, 2 * (level - (levels - 2))); };
  Value sum = 0;
  for (int level = 0; level < levels; ++level) {
    op::CropAndResize crop = {size};
    if (level > 0) crop.least_area = least_area(level);
    if (level + 1 < levels) crop.too_large_area = least_area(level + 1);
    const Value crops = graph.Add(crop, {maps[level], proposals, frame}, "crops");
    sum = level == 0 ? crops : graph.Add(op::Add{}, {sum, crops}, "crops");
  }
  return sum;
}

Value AddDenseLayers(Network& network, Value crops, const FasterRcnnSettings& settings) {
  constexpr int kWidth = 1024;
  const Layers layers(network, Part::kNeck, "", settings.backbone.train_batch_norm);
  const auto layer = [](int weighted, int index, const char* name) {
    return LayerName::InSequential("model/_feature_extractor_for_box_classifier_features", weighted, index,
                                   name);
  };
  const BoxClassifierSettings& classifier = settings.classifier;
  const int side = (classifier.crop_size - classifier.pool_size) / classifier.pool_stride + 1;
  Value x = layers.Activate(layers.Dense(crops, layer(0, 1, "dense"), kWidth, side), ActivationKind::kRelu);
  std::optional<BatchNormSettings> norm = settings.neck_hyperparams.batch_norm;
  if (norm) norm->unbiased = false;
  x = layers.Norm(x, layer(1, 2, "dense_batchnorm"), norm);
  return layers.Activate(layers.Dense(x, layer(norm ? 2 : 1, 3, "dense_1"), kWidth), ActivationKind::kRelu);
}

class FasterRcnn final : public Detector {
 public:
  FasterRcnn(const FasterRcnnSettings& settings, int classes, int labels_per_box)
      : Detector(ScalingOf(settings.backbone), settings.pyramid ? 32 : 1),
        first_(settings.proposals),
        second_(settings.classifier),
        classes_(classes) {
    const std::vector<Value> maps = AddMaps(building(), settings);
    AddFirstStage(maps);
    AddSecondStage(maps, settings, labels_per_box);
  }

  Size WindowUnit(Size) const override { return {1, 1}; }

  Request MakeRequest(Task task, int64_t images, Size size) const override {
    Request request = StartRequest(task, images, size);
    if (task != Task::kTrain) request.results.push_back(detections_);
    if (task == Task::kDetect) return request;
    first_losses_.AddTo(request, images, RowCount(request, objectness_), false);
    second_losses_.AddTo(request, images, ProposalCount(task), second_.hard_examples.has_value());
    request.results.insert(request.results.end(), {anchors_, inside_, candidates_});
    if (task == Task::kTrain) request.feeds[proposals_] = {images, ProposalCount(task), 4};
    return request;
  }

  Outcome Forward(Task task, const Images& images, Executor& executor, ThreadPool& pool,
                  Random random) const override {
    Outcome outcome = StartPass(images, executor, pool);
    if (task != Task::kTrain) outcome.detections = FetchDetections(executor, detections_);
    if (task == Task::kDetect) return outcome;

    const std::span<const Box> anchors = AsBoxes(executor.Fetch(anchors_));
    const std::span<const float> inside = executor.Fetch(inside_);
    const std::vector<std::vector<Detection>> candidates = FetchDetections(executor, candidates_);
    outcome.targets.emplace_back(images.count(), std::ssize(anchors));
    outcome.targets.emplace_back(images.count(), ProposalCount(task), second_losses_.labels_per_box());
    outcome.proposals.resize(images.count() * ProposalCount(task));
    pool.ParallelFor(images.count(), [&](int64_t image, int) {
      const std::vector<Object> objects = InPixels(images.objects[image], images.size);
      const int64_t place = images.first + image;
      AssignAnchors(image, objects, anchors, inside, random.Fork("anchors").Fork(place), outcome.targets[0]);
      std::vector<Box> proposals;
      for (const Detection& candidate : candidates[image]) proposals.push_back(candidate.box);
      if (Samples(task)) proposals = Sample(objects, proposals, random.Fork("proposals").Fork(place));
      AssignProposals(image, objects, proposals, outcome);
      if (task == Task::kTrain) outcome.targets[1].MergeLabels(image, images.objects[image]);
    });

    if (task == Task::kTrain) executor.Feed(proposals_, AsFloats(outcome.proposals));
    first_losses_.Feed(executor, outcome.targets[0]);
    second_losses_.Feed(executor, outcome.targets[1]);
    first_losses_.Fetch(executor, outcome.losses);
    if (second_.hard_examples)
      second_losses_.Mine(executor, *second_.hard_examples, outcome.proposals, outcome.targets[1], pool);
    second_losses_.Fetch(executor, outcome.losses);
    outcome.weight = static_cast<double>(images.count());
    return outcome;
  }

 private:
  void AddFirstStage(std::vector<Value> maps) {
    Network& network = building();
    Graph& graph = network.graph;
    const Predictions predictions = AddProposalHead(network, maps, first_);
    for (size_t level = 0; level < maps.size(); ++level)
      network.landmarks["features/" + std::to_string(level)] = maps[level];
    objectness_ = predictions.logits;
    const auto clip =
        first_.clip_anchors_in_training ? op::Anchors::Clip::kAlways : op::Anchors::Clip::kInInference;
    maps.insert(maps.begin(), frame());
    anchors_ = graph.Add(op::Anchors{first_.anchors, clip}, maps, "anchors");
    inside_ = graph.Add(op::Inside{}, {anchors_, frame()}, "anchors_inside");
    const Value boxes = graph.Add(op::DecodeBoxes{}, {predictions.codes, anchors_}, "rpn_boxes");
    const NmsSettings nms = {first_.nms_score_threshold, first_.nms_iou_threshold, first_.max_proposals,
                             first_.max_proposals, false};
    candidates_ =
        AddDetections(boxes, predictions.logits, {.scores = ScoreKind::kSoftmax, .nms = nms}, {inside_});
    network.landmarks.insert({{"anchors", anchors_},
                              {"anchors_inside", inside_},
                              {"rpn_box_encodings", predictions.codes},
                              {"rpn_logits", predictions.logits}});
  }

  void AddSecondStage(const std::vector<Value>& maps, const FasterRcnnSettings& settings,
                      int labels_per_box) {
    Network& network = building();
    Graph& graph = network.graph;
    proposals_ = graph.Add(op::Columns{{0, 1, 2, 3}}, {candidates_}, "proposals");
    const Value is_real = graph.Add(op::Columns{{op::Nms::kClass}}, {candidates_}, "proposals_in_use");
    Value crops = AddCrops(graph, maps, proposals_, frame(), second_.crop_size);
    if (second_.pool_size > 1 || second_.pool_stride > 1) {
      const Window pool = {{second_.pool_size, second_.pool_size}, second_.pool_stride, 1, Padding::kValid};
      crops = graph.Add(op::MaxPool{pool}, {crops}, "crop_pool");
    }
    const Value features = settings.pyramid ? AddDenseLayers(network, crops, settings)
                                            : AddClassifierFeatures(network, crops, settings.backbone);
    const Predictions predictions = AddClassifierHead(network, features, second_, classes_);
    const Value boxes = graph.Add(op::DecodeBoxes{}, {predictions.codes, proposals_}, "boxes");
    detections_ = AddDetections(boxes, predictions.logits, second_.post_processing, {is_real});
    network.landmarks.insert({{"proposals", proposals_},
                              {"box_encodings", predictions.codes},
                              {"class_logits", predictions.logits}});

    first_losses_ = StageLosses(graph, {network.landmarks["rpn_box_encodings"], objectness_},
                                {"Loss/RPNLoss/localization_loss", "Loss/RPNLoss/objectness_loss", 1,
                                 SoftmaxLoss{}, first_.localization_weight, first_.objectness_weight});
    second_losses_ = StageLosses(
        graph, predictions,
        {"Loss/BoxClassifierLoss/localization_loss", "Loss/BoxClassifierLoss/classification_loss", 1,
         second_.class_loss, second_.localization_weight, second_.classification_weight, labels_per_box});
  }

  bool Samples(Task task) const { return task == Task::kTrain && !second_.hard_examples; }
  int64_t ProposalCount(Task task) const {
    return Samples(task) ? second_.sampler.count : first_.max_proposals;
  }

  // Anchors that cross the image's edge take no part, so a forced match falls on one that does not.
  void AssignAnchors(int64_t image, std::vector<Object> objects, std::span<const Box> anchors,
                     std::span<const float> inside, Random random, StageTargets& targets) const {
    for (Object& object : objects) object.class_id = 1;
    std::vector<Box> used;
    for (size_t i = 0; i < anchors.size(); ++i) {
      if (inside[i] != 0) used.push_back(anchors[i]);
    }
    const std::vector<int> match_of_used = Match(kAnchorMatcher, objects, used);
    std::vector<int> match(anchors.size(), kIgnoredMatch);
    for (size_t i = 0, next = 0; i < anchors.size(); ++i) {
      if (inside[i] != 0) match[i] = match_of_used[next++];
    }
    targets.Assign(image, match, {}, objects, anchors);
    const std::vector<int> sample =
        SampleBalanced(first_.sampler, targets.Of(image).labels, targets.Of(image).class_weights, random);
    // In this stage an object's weight scales the box loss alone.
    std::ranges::fill(targets.Of(targets.class_shares, image), 1.F);
    targets.Keep(image, sample);
    targets.Scale(image, ShareOfOne(sample.size()));
  }

  std::vector<Box> Sample(std::span<const Object> objects, std::span<const Box> proposals,
                          Random random) const {
    if (proposals.empty()) return {};
    StageTargets targets(1, std::ssize(proposals));
    targets.Assign(0, Match(kProposalMatcher, objects, proposals), {.num_classes = classes_}, objects,
                   proposals);
    std::vector<Box> sample;
    for (const int row : SampleBalanced(second_.sampler, targets.labels, targets.class_weights, random)) {
      sample.push_back(proposals[row]);
    }
    if (second_.fill_sample) sample.resize(second_.sampler.count, proposals.front());
    return sample;
  }

  // The rows after the proposals are empty boxes, whose losses do not count.
  void AssignProposals(int64_t image, std::span<const Object> objects, std::span<const Box> proposals,
                       Outcome& outcome) const {
    StageTargets& targets = outcome.targets[1];
    const std::span<Box> rows = targets.Of(outcome.proposals, image);
    std::ranges::copy(proposals, rows.begin());
    targets.Assign(image, Match(kProposalMatcher, objects, rows), {.num_classes = classes_}, objects, rows);
    std::vector<int> real(proposals.size());
    std::iota(real.begin(), real.end(), 0);
    targets.Keep(image, real);
    targets.Scale(image, ShareOfOne(proposals.size()));
  }

  ProposalSettings first_;
  BoxClassifierSettings second_;
  int classes_;
  Value objectness_ = 0, anchors_ = 0, inside_ = 0, candidates_ = 0, proposals_ = 0, detections_ = 0;
  StageLosses first_losses_, second_losses_;
};

}  // namespace

std::unique_ptr<Detector> MakeFasterRcnn(const FasterRcnnSettings& settings, int classes,
                                         int labels_per_box) {
  return std::make_unique<FasterRcnn>(settings, classes, labels_per_box);
}

}  // namespace boxwright
