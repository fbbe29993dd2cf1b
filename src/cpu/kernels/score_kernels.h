#pragma once

#include <span>

namespace boxwright::cpu {

// Each replaces the values in place. Scores and losses are floats at any precision.
struct ScoreKernels {
  void (*exponential)(std::span<float>);
  void (*sigmoid)(std::span<float>);
  // The focal loss of a logit whose target is 0: sigmoid(x)^gamma * softplus(x). For target 1, negate x.
  void (*focal_loss)(std::span<float>, float gamma);
  void (*focal_slope)(std::span<float>, float gamma);

  static const ScoreKernels& Get();
};

}  // namespace boxwright::cpu
