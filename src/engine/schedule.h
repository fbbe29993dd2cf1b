#pragma once

#include <cstdint>

#include "engine/settings.h"

namespace boxwright {

// The learning rate of the update that follows `step` finished ones.
float RateAt(const Schedule& schedule, int64_t step);

}  // namespace boxwright
