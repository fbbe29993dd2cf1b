#pragma once

#include <span>
#include <vector>

#include "detection/box.h"

namespace boxwright {

inline constexpr int kNegativeMatch = -1;
inline constexpr int kIgnoredMatch = -2;

struct MatcherSettings {
  // An anchor whose best overlap is at least this is matched.
  float matched_threshold = 0.5F;
  // One whose best overlap is below this is negative; between the two it is ignored.
  float unmatched_threshold = 0.5F;
  // False swaps negative and ignored.
  bool negatives_lower_than_unmatched = true;
  // Gives each object of positive weight its best anchor, however little they overlap.
  bool force_match_for_each_row = false;
};

// For each anchor, the row of its object, kNegativeMatch or kIgnoredMatch. Ties go to the lowest index.
// An object of weight 0 is matched like any other, but never by force.
std::vector<int> Match(const MatcherSettings& settings, std::span<const Object> objects,
                       std::span<const Box> anchors);

}  // namespace boxwright
