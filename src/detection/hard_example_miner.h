#pragma once

#include <span>
#include <vector>

#include "detection/box.h"

namespace boxwright {

struct HardExampleSettings {
  int num_hard_examples = 64;  // 0: no limit.
  float iou_threshold = 0.7F;
  // Anchors are ranked by this mix of their two losses.
  float classification_weight = 1;
  float localization_weight = 1;
  int max_negatives_per_positive = 0;  // 0: no limit.
  int min_negatives_per_image = 0;
};

// The anchors of one image whose losses count, hardest first. Each span has one entry for each anchor:
// `boxes` are the decoded predictions, and `match` is the result of Match.
std::vector<int> MineHardExamples(const HardExampleSettings& settings,
                                  std::span<const float> localization_losses,
                                  std::span<const float> classification_losses, std::span<const Box> boxes,
                                  std::span<const int> match);

}  // namespace boxwright
