#include "models/detectors/detector.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "base/overloaded.h"
#include "graph/binding.h"
#include "graph/box_arrays.h"
#include "models/backbones/backbone.h"
#include "models/detectors/center_net.h"
#include "models/detectors/faster_rcnn.h"
#include "models/detectors/ssd.h"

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

}  // namespace

Detector::Detector(const PixelScaling& scaling, int pad_to_multiple) : multiple_(pad_to_multiple) {
  network_.scaling = scaling;
  network_.image = network_.graph.Add(op::Input{3}, {}, "image");
  windows_ = network_.graph.Add(op::Input{4}, {}, "clip_windows");
  frame_ = multiple_ > 1 ? network_.graph.Add(op::Input{3}, {}, "frame") : network_.image;
}

Size Detector::Padded(Size size) const {
  const auto padded = [&](int side) { return static_cast<int>(RoundUp(side, multiple_)); };
  return {padded(size.height), padded(size.width)};
}

Value Detector::AddDetections(Value boxes, Value logits, const PostProcessing& settings,
                              const std::vector<Value>& mask) {
  const Value scores =
      network_.graph.Add(op::Scores{settings.scores, settings.logit_scale}, {logits}, "scores");
  std::vector<Value> inputs = {boxes, scores, windows_};
  inputs.insert(inputs.end(), mask.begin(), mask.end());
  return network_.graph.Add(op::Nms{settings.nms, settings.has_background ? 1 : 0}, inputs,
                            "non_max_suppression");
}

Request Detector::StartRequest(Task task, int64_t images, Size size) const {
  Request request = {.training = task == Task::kTrain, .feeds = {{windows_, {images, 4}}}};
  request.feeds[network_.image] = {images, Padded(size).height, Padded(size).width, 3};
  request.feeds[frame_] = {images, size.height, size.width, 3};
  return request;
}

int64_t Detector::RowCount(Request request, Value value) const {
  request.results = {value};
  return Bind(graph(), request)[value].shape.at(1);
}

Outcome Detector::StartPass(const Images& images, Executor& executor, ThreadPool& pool) const {
  Outcome outcome;
  const Size unit = WindowUnit(images.size);
  for (const Size size : images.true_sizes) {
    outcome.windows.push_back({0, 0, static_cast<float>(size.height) / static_cast<float>(unit.height),
                               static_cast<float>(size.width) / static_cast<float>(unit.width)});
  }
  const bool pads = Padded(images.size) != images.size;
  if (pads) outcome.padded_pixels = PaddedPixels(images, Padded(images.size), pool);
  executor.Feed(network_.image, pads ? outcome.padded_pixels.span() : images.pixels);
  if (frame_ != network_.image) executor.Feed(frame_, images.pixels);
  executor.Feed(windows_, AsFloats(outcome.windows));
  return outcome;
}

std::unique_ptr<Detector> MakeDetector(const ModelSettings& settings) {
  const int classes = settings.num_classes;
  return std::visit(
      Overloaded{[&](const SsdSettings& ssd) { return MakeSsd(ssd, classes, settings.labels_per_box); },
                 [&](const FasterRcnnSettings& rcnn) {
                   return MakeFasterRcnn(rcnn, classes, settings.labels_per_box);
                 },
                 [&](const CenterNetSettings& center_net) { return MakeCenterNet(center_net, classes); }},
      settings.detector);
}

// GCC takes the alternatives that a copied variant does not hold for uninitialised.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
std::unique_ptr<Detector> MakeDetector(const ModelSettings& settings, Dialect dialect) {
  ModelSettings changed = settings;
  changed.backbone().dialect = dialect;
  return MakeDetector(changed);
}
#pragma GCC diagnostic pop

int SideMultiple(const ModelSettings& settings) {
  const auto* ssd = std::get_if<SsdSettings>(&settings.detector);
  const auto* bifpn = ssd != nullptr ? std::get_if<BiFpnSettings>(&ssd->neck) : nullptr;
  return bifpn != nullptr ? 1 << bifpn->max_level : std::max(settings.backbone().kind->side_multiple, 32);
}

std::vector<std::vector<Detection>> FetchDetections(Executor& executor, Value nms) {
  const std::span<const float> values = executor.Fetch(nms);
  const Shape& shape = executor.shape(nms);
  std::vector<std::vector<Detection>> detections(shape[0]);
  for (int64_t i = 0; i < shape[0] * shape[1]; ++i) {
    const std::span<const float> row = values.subspan(i * op::Nms::kColumns, op::Nms::kColumns);
    if (row[op::Nms::kClass] == 0) continue;
    detections[i / shape[1]].push_back({AsBoxes(row.subspan(op::Nms::kBox, 4))[0],
                                        static_cast<int>(row[op::Nms::kClass]), row[op::Nms::kScore],
                                        static_cast<int>(row[op::Nms::kSource])});
  }
  return detections;
}

}  // namespace boxwright
