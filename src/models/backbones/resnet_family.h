#pragma once

#include "models/backbones/backbone.h"

namespace boxwright::backbones {

// Stages have the numbers of their levels: 2 to 5.
constexpr int ResNetBlocks(int depth, int stage) {
  if (stage == 3) return depth == 152 ? 8 : 4;
  if (stage != 4) return 3;
  if (depth == 50) return 6;
  return depth == 101 ? 23 : 36;
}

// Those of keras.applications.
inline constexpr Hyperparams kKerasResNetHyperparams = {
    .batch_norm = BatchNormSettings{.decay = 0.99F, .epsilon = 1.001e-5F, .scale = true}};

}  // namespace boxwright::backbones
