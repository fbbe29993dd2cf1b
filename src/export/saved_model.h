#pragma once

#include <string>

#include "export/inference.h"
#include "export/input_type.h"

namespace boxwright::exporting {

// The weights are constants of its graph.
void WriteSavedModel(const Inference& inference, InputType input, const std::string& folder);

}  // namespace boxwright::exporting
