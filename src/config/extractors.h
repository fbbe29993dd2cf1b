#pragma once

#include <optional>

#include "config/section.h"
#include "models/settings.h"

namespace boxwright::config {

// What the `type` of a feature_extractor stands for.
struct Extractor {
  Backbone backbone = Backbone::kMobileNetV2;
  bool pyramid = false;
  Dialect dialect = Dialect::kKeras;
};

// None, with a finding, if the type is not built. A TensorFlow 1 name gets a warning.
std::optional<Extractor> ReadSsdExtractorType(const Section& feature_extractor);
std::optional<Extractor> ReadFasterRcnnExtractorType(const Section& feature_extractor);

}  // namespace boxwright::config
