#include "config/read_model.h"

#include <algorithm>

#include "config/read_model_parts.h"

namespace boxwright::config {

std::optional<ModelSettings> ReadModel(const Section& model) {
  const std::string kind = model.Choice({"ssd", "faster_rcnn", "center_net"});
  if (kind.empty()) return std::nullopt;
  const Section detector = model.Child(kind);
  const Section features = detector.Child("feature_extractor");
  const std::optional<Extractor> extractor = ReadExtractorType(features, kind);
  if (!extractor) {
    detector.Skip();
    return std::nullopt;
  }
  ModelSettings settings;
  settings.num_classes = detector.Int("num_classes", {1, 30000});
  // The original's SSD, unlike its other detectors, scales the pixels before it resizes and pads.
  settings.resizer = ReadResizer(detector.Child("image_resizer"), /*scales_first=*/kind == "ssd");
  if (kind == "ssd") {
    settings.detector = ReadSsd(detector, *extractor, settings.resizer);
  } else if (kind == "faster_rcnn") {
    settings.detector = ReadFasterRcnn(detector, *extractor);
  } else {
    settings.detector = ReadCenterNet(detector, *extractor, settings.resizer);
  }
  // Judging the records by a guess would only add noise.
  if (detector.HasDoubts() || !detector.Has("num_classes")) return std::nullopt;
  return settings;
}

int ReadLabelsPerBox(const Section& train_config, const ModelSettings& model) {
  constexpr std::string_view kField = "merge_multiple_label_boxes";
  // Each costs one more pass of the class loss. AVA, which the setting was made for, has up to seven.
  constexpr int kMostLabels = 8;
  if (!train_config.Bool(kField)) return 1;
  if (std::holds_alternative<CenterNetSettings>(model.detector)) {
    train_config.Refuse(kField, "true for a CenterNet",
                        "Remove it. A CenterNet learns each label of a box in any case.");
    return 1;
  }
  const auto* ssd = std::get_if<SsdSettings>(&model.detector);
  if (std::holds_alternative<SoftmaxLoss>(
          ssd != nullptr ? ssd->class_loss
                         : std::get<FasterRcnnSettings>(model.detector).classifier.class_loss)) {
    train_config.Reject(kField, "gives a box several classes, but a softmax can choose only one",
                        "Use weighted_sigmoid as the classification loss, and score_converter: SIGMOID.");
  }
  return std::min(model.num_classes, kMostLabels);
}

}  // namespace boxwright::config
