#pragma once

#include <optional>

#include "config/section.h"
#include "models/settings.h"

namespace boxwright::config {

// What the `type` of a feature_extractor stands for.
struct Extractor {
  enum class Neck { kPlain, kPyramid, kBiFpn };

  const Backbone* backbone = nullptr;
  Neck neck = Neck::kPlain;
  CenterNeck center_neck = CenterNeck::kNone;
  Dialect dialect = Dialect::kKeras;
};

// `detector` is the name of its block. None, with a finding, if the type is not built. A TensorFlow 1 name
// gets a warning.
std::optional<Extractor> ReadExtractorType(const Section& feature_extractor, std::string_view detector);

}  // namespace boxwright::config
