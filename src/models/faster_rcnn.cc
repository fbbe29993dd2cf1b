#include "models/faster_rcnn.h"

#include <algorithm>
#include <numeric>

#include "graph/box_arrays.h"
#include "models/backbones/backbone.h"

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

class FasterRcnn final : public Detector {
 public:
  FasterRcnn(const FasterRcnnSettings& settings, int classes, int labels_per_box)
      : Detector(settings.backbone),
        first_(settings.proposals),
        second_(settings.classifier),
        classes_(classes) {
    const Value features = AddProposalFeatures(building(), settings);
    AddFirstStage(features);
    AddSecondStage(features, settings, labels_per_box);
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
    Outcome outcome = StartPass(images, WindowUnit(images.size), executor);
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
  void AddFirstStage(Value features) {
    Network& network = building();
    Graph& graph = network.graph;
    const Predictions predictions = AddProposalHead(network, features, first_);
    objectness_ = predictions.logits;
    const auto clip =
        first_.clip_anchors_in_training ? op::Anchors::Clip::kAlways : op::Anchors::Clip::kInInference;
    anchors_ = graph.Add(op::Anchors{first_.anchors, clip}, {network.image, features}, "anchors");
    inside_ = graph.Add(op::Inside{}, {anchors_, network.image}, "anchors_inside");
    const Value boxes = graph.Add(op::DecodeBoxes{}, {predictions.codes, anchors_}, "rpn_boxes");
    const NmsSettings nms = {first_.nms_score_threshold, first_.nms_iou_threshold, first_.max_proposals,
                             first_.max_proposals, false};
    candidates_ =
        AddDetections(boxes, predictions.logits, {.scores = ScoreKind::kSoftmax, .nms = nms}, {inside_});
    network.landmarks.insert({{"features/0", features},
                              {"anchors", anchors_},
                              {"anchors_inside", inside_},
                              {"rpn_box_encodings", predictions.codes},
                              {"rpn_logits", predictions.logits}});
  }

  void AddSecondStage(Value features, const FasterRcnnSettings& settings, int labels_per_box) {
    Network& network = building();
    Graph& graph = network.graph;
    proposals_ = graph.Add(op::Columns{op::Nms::kBox, 4}, {candidates_}, "proposals");
    const Value is_real = graph.Add(op::Columns{op::Nms::kClass, 1}, {candidates_}, "proposals_in_use");
    Value crops =
        graph.Add(op::CropAndResize{second_.crop_size}, {features, proposals_, network.image}, "crops");
    if (second_.pool_size > 1 || second_.pool_stride > 1) {
      const Window pool = {{second_.pool_size, second_.pool_size}, second_.pool_stride, 1, Padding::kValid};
      crops = graph.Add(op::MaxPool{pool}, {crops}, "crop_pool");
    }
    const Predictions predictions =
        AddClassifierHead(network, AddClassifierFeatures(network, crops, settings), second_, classes_);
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
