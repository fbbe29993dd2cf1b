#pragma once

#include <string>
#include <string_view>

#include "export/inference.h"
#include "export/input_type.h"

namespace boxwright::exporting {

// The bytes of an ONNX file, which takes the pixels of one photo. `labels` has a line for each class.
std::string OnnxFile(const Inference& inference, InputType input, std::string_view labels);

}  // namespace boxwright::exporting
