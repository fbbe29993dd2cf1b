#include "base/random.h"

#include <cmath>
#include <numbers>

namespace boxwright {

float Random::Normal() {
  const float radius = std::sqrt(-2 * std::log(1 - Uniform()));
  return radius * std::cos(2 * std::numbers::pi_v<float> * Uniform());
}

}  // namespace boxwright
