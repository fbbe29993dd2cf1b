#pragma once

#include <string>

#include "engine/weights/torch_layouts.h"

namespace boxwright {

// Variants of a network can have the same tensors and compute something else. Only the JSON files that
// timm and transformers save beside the weights tell them apart.
// Throws checkpoint-unsupported if those in `folder` describe another network than the layout's.
void CheckTorchSettings(const std::string& folder, const TorchLayout& layout);

}  // namespace boxwright
