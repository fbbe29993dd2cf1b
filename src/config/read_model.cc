#include "config/read_model.h"

#include "config/read_model_parts.h"

namespace boxwright::config {

std::optional<ModelSettings> ReadModel(const Section& model) {
  const std::string kind = model.Choice({"ssd", "faster_rcnn"});
  if (kind.empty()) return std::nullopt;
  const Section detector = model.Child(kind);
  const Section features = detector.Child("feature_extractor");
  const std::optional<Extractor> extractor =
      kind == "ssd" ? ReadSsdExtractorType(features) : ReadFasterRcnnExtractorType(features);
  if (!extractor) {
    detector.Skip();
    return std::nullopt;
  }
  ModelSettings settings;
  settings.num_classes = detector.Int("num_classes", {1, 30000});
  settings.resizer = ReadResizer(detector.Child("image_resizer"));
  if (kind == "ssd") {
    settings.detector = ReadSsd(detector, *extractor, settings.resizer);
  } else {
    settings.detector = ReadFasterRcnn(detector, *extractor);
  }
  return settings;
}

}  // namespace boxwright::config
