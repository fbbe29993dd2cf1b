#include "models/detector.h"

#include "graph/binding.h"
#include "graph/box_arrays.h"
#include "models/backbones/backbone.h"
#include "models/faster_rcnn.h"
#include "models/ssd.h"

namespace boxwright {

Detector::Detector(const BackboneSettings& backbone) {
  network_.scaling = ScalingOf(backbone);
  network_.image = network_.graph.Add(op::Input{3}, {}, "image");
  windows_ = network_.graph.Add(op::Input{4}, {}, "clip_windows");
}

Value Detector::AddDetections(Value boxes, Value logits, const PostProcessing& settings,
                              const std::vector<Value>& mask) {
  const Value scores =
      network_.graph.Add(op::Scores{settings.scores, settings.logit_scale}, {logits}, "scores");
  std::vector<Value> inputs = {boxes, scores, windows_};
  inputs.insert(inputs.end(), mask.begin(), mask.end());
  return network_.graph.Add(op::Nms{settings.nms}, inputs, "non_max_suppression");
}

Request Detector::StartRequest(Task task, int64_t images, Size size) const {
  return {.training = task == Task::kTrain,
          .feeds = {{network_.image, {images, size.height, size.width, 3}}, {windows_, {images, 4}}}};
}

int64_t Detector::RowCount(Request request, Value value) const {
  request.results = {value};
  return Bind(graph(), request)[value].shape.at(1);
}

Outcome Detector::StartPass(const Images& images, Size unit, Executor& executor) const {
  Outcome outcome;
  for (const Size size : images.true_sizes) {
    outcome.windows.push_back({0, 0, static_cast<float>(size.height) / static_cast<float>(unit.height),
                               static_cast<float>(size.width) / static_cast<float>(unit.width)});
  }
  executor.Feed(network_.image, images.pixels);
  executor.Feed(windows_, AsFloats(outcome.windows));
  return outcome;
}

std::unique_ptr<Detector> MakeDetector(const ModelSettings& settings) {
  if (const auto* ssd = std::get_if<SsdSettings>(&settings.detector))
    return MakeSsd(*ssd, settings.num_classes, settings.labels_per_box);
  return MakeFasterRcnn(std::get<FasterRcnnSettings>(settings.detector), settings.num_classes,
                        settings.labels_per_box);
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
