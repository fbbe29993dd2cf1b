#pragma once

#include <string>
#include <string_view>

#include "export/tflite_builder.h"

namespace boxwright::exporting {

// A float model takes (pixel - this) / this.
inline constexpr float kHalfOfWhite = 127.5F;

// Names the graph's input and outputs, describes them, and gives the file's bytes with the labels appended.
// The outputs come as boxes, classes, scores and count, and leave in the order of the original's models.
std::string FinishTflite(TfliteBuilder& builder, std::string_view labels);

}  // namespace boxwright::exporting
