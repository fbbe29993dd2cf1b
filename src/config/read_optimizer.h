#pragma once

#include <optional>

#include "config/section.h"
#include "engine/settings.h"

namespace boxwright::config {

// `steps` is the length of the run, or 0 if it is not known.
OptimizerSettings ReadOptimizer(const Section& optimizer, int64_t steps);
std::optional<float> ReadMovingAverageDecay(const Section& optimizer);

}  // namespace boxwright::config
