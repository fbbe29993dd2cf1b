#pragma once

#include <span>
#include <vector>

#include "graph/op_settings.h"

namespace boxwright {

// What an op::Blend multiplies each input by. The original's softmax is of each weight alone, and so gives 1.
std::vector<float> BlendShares(BlendKind kind, std::span<const float> weights);

// [weights, shares]: how each share changes with each weight.
std::vector<float> BlendSlopes(BlendKind kind, std::span<const float> weights);

}  // namespace boxwright
