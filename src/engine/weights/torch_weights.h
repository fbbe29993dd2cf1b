#pragma once

#include <memory>
#include <string>

#include "engine/weights/source.h"

namespace boxwright {

// From a backbone's .safetensors file, as timm, torchvision or transformers saves it. `name` is for messages.
std::unique_ptr<WeightSource> TorchWeights(const std::string& path, std::string name);

}  // namespace boxwright
