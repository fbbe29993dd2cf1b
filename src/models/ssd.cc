#include "models/ssd.h"

#include <algorithm>
#include <numeric>

#include "base/arithmetic.h"
#include "graph/box_arrays.h"
#include "models/backbones/backbone.h"
#include "models/necks.h"

namespace boxwright {
namespace {

// With zeros below and to the right of each image.
Pages PaddedPixels(const Images& images, Size size, ThreadPool& pool) {
  Pages pixels(images.count() * Pixels(size) * 3);
  const int64_t length = int64_t{images.size.width} * 3;
  pool.ParallelFor(images.count() * images.size.height, [&](int64_t row, int) {
    const int64_t padded_row = row / images.size.height * size.height + row % images.size.height;
    std::ranges::copy(images.pixels.subspan(row * length, length),
                      &pixels.span()[padded_row * size.width * 3]);
  });
  return pixels;
}

class Ssd final : public Detector {
 public:
  Ssd(const SsdSettings& settings, int classes, int labels_per_box)
      : Detector(settings.backbone), settings_(settings), classes_(classes) {
    Network& network = building();
    std::vector<Value> maps = AddNeck(network, AddSsdBackbone(network, settings), settings);
    for (size_t level = 0; level < maps.size(); ++level)
      network.landmarks["features/" + std::to_string(level)] = maps[level];
    predictions_ = AddSsdHeads(network, maps, settings, classes);
    frame_ = settings.pad_to_multiple > 1 ? network.graph.Add(op::Input{3}, {}, "frame") : network.image;
    maps.insert(maps.begin(), frame_);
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
    Request request = StartRequest(task, images, Padded(size));
    request.feeds[frame_] = {images, size.height, size.width, 3};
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
    Outcome outcome = Start(images, executor, pool);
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
      if (settings_.encode_background_as_zeros)
        std::ranges::replace(targets.Of(image).labels, 0.F, kNoClassLabel);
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
  Size Padded(Size size) const {
    const auto padded = [&](int side) { return static_cast<int>(RoundUp(side, settings_.pad_to_multiple)); };
    return {padded(size.height), padded(size.width)};
  }

  Outcome Start(const Images& images, Executor& executor, ThreadPool& pool) const {
    if (frame_ != network().image) executor.Feed(frame_, images.pixels);
    if (Padded(images.size) == images.size) return StartPass(images, WindowUnit(images.size), executor);
    Images padded = images;
    padded.size = Padded(images.size);
    Pages pixels = PaddedPixels(images, padded.size, pool);
    padded.pixels = pixels.span();
    Outcome outcome = StartPass(padded, WindowUnit(images.size), executor);
    outcome.padded_pixels = std::move(pixels);
    return outcome;
  }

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
  Value frame_ = 0;  // The image before pad_to_multiple, which the anchors are relative to.
  Value anchors_ = 0, boxes_ = 0, detections_ = 0;
  StageLosses losses_;
};

}  // namespace

std::unique_ptr<Detector> MakeSsd(const SsdSettings& settings, int classes, int labels_per_box) {
  return std::make_unique<Ssd>(settings, classes, labels_per_box);
}

}  // namespace boxwright
