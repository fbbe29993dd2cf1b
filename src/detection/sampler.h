#pragma once

#include <span>
#include <vector>

#include "base/random.h"

namespace boxwright {

struct SamplerSettings {
  int count = 256;
  // The most that positives may take of the sample. Negatives fill what they leave.
  float positive_fraction = 0.5F;
};

// Draws the anchors or proposals that Faster R-CNN learns from, and returns their indices, ascending.
// `labels` and `class_weights` are those of Targets: weight 0 is never drawn, and a label above 0 is
// positive. The sample falls short of `count` only when the negatives run out.
std::vector<int> SampleBalanced(const SamplerSettings& settings, std::span<const float> labels,
                                std::span<const float> class_weights, Random random);

}  // namespace boxwright
