#pragma once

#include <functional>
#include <memory>
#include <string>

#include "engine/weights/source.h"

namespace boxwright {

// From what fine_tune_checkpoint names. `say` is told of anything slow, such as a download.
std::unique_ptr<WeightSource> OpenWeights(const std::string& path,
                                          const std::function<void(const std::string&)>& say);

}  // namespace boxwright
