#include "detection/matcher.h"

#include <array>

namespace boxwright {
namespace {

// Anchors that follow one another lie close together, so most objects miss a whole block of them.
constexpr int kBlockSize = 64;

// Anchors by coordinate, so that loops over them are vectorised. Unused places hold empty boxes.
class AnchorBlock {
 public:
  explicit AnchorBlock(std::span<const Box> anchors) : hull_(anchors.front()) {
    for (int i = 0; i < anchors.size(); ++i) {
      const Box& anchor = anchors[i];
      ymin_[i] = anchor.ymin;
      xmin_[i] = anchor.xmin;
      ymax_[i] = anchor.ymax;
      xmax_[i] = anchor.xmax;
      area_[i] = anchor.area();
      hull_ = {std::min(hull_.ymin, anchor.ymin), std::min(hull_.xmin, anchor.xmin),
               std::max(hull_.ymax, anchor.ymax), std::max(hull_.xmax, anchor.xmax)};
    }
  }

  bool Touches(const Box& box) const { return IntersectionArea(hull_, box) > 0; }

  // Two empty boxes give NaN, which like 0 is never greater than another overlap.
  std::array<float, kBlockSize> Overlaps(const Box box) const {
    std::array<float, kBlockSize> overlaps;
    const float area = box.area();
    for (int i = 0; i < kBlockSize; ++i) {
      const float shared = IntersectionArea(box, {ymin_[i], xmin_[i], ymax_[i], xmax_[i]});
      overlaps[i] = shared / (area + area_[i] - shared);
    }
    return overlaps;
  }

 private:
  std::array<float, kBlockSize> ymin_ = {}, xmin_ = {}, ymax_ = {}, xmax_ = {}, area_ = {};
  Box hull_;
};

struct BestAnchor {
  float overlap = 0;
  int index = 0;
};

int ApplyThresholds(const MatcherSettings& settings, float overlap, int row) {
  if (overlap >= settings.matched_threshold) return row;
  const bool low = overlap < settings.unmatched_threshold;
  return low == settings.negatives_lower_than_unmatched ? kNegativeMatch : kIgnoredMatch;
}

}  // namespace

std::vector<int> Match(const MatcherSettings& settings, std::span<const Object> objects,
                       std::span<const Box> anchors) {
  std::vector<int> match(anchors.size(), kNegativeMatch);
  if (objects.empty() || anchors.empty()) return match;

  std::vector<BestAnchor> best_anchors(objects.size());
  for (int first = 0; first < anchors.size(); first += kBlockSize) {
    const int count = std::min(kBlockSize, static_cast<int>(anchors.size()) - first);
    const AnchorBlock block(anchors.subspan(first, count));
    std::array<float, kBlockSize> best_overlaps = {};
    std::array<int, kBlockSize> best_rows = {};
    for (int row = 0; row < objects.size(); ++row) {
      if (!block.Touches(objects[row].box)) continue;
      const std::array<float, kBlockSize> overlaps = block.Overlaps(objects[row].box);
      BestAnchor& best = best_anchors[row];
      int improvements = 0;
      for (int i = 0; i < kBlockSize; ++i) {
        best_rows[i] += (row - best_rows[i]) & -static_cast<int>(overlaps[i] > best_overlaps[i]);
        best_overlaps[i] = std::max(best_overlaps[i], overlaps[i]);
        improvements += static_cast<int>(overlaps[i] > best.overlap);
      }
      for (int i = 0; improvements > 0 && i < count; ++i) {
        if (overlaps[i] > best.overlap) best = {overlaps[i], first + i};
      }
    }
    for (int i = 0; i < count; ++i)
      match[first + i] = ApplyThresholds(settings, best_overlaps[i], best_rows[i]);
  }

  if (settings.force_match_for_each_row) {
    // Backwards, so that the lowest row keeps an anchor that several want.
    for (int row = static_cast<int>(objects.size()) - 1; row >= 0; --row) {
      if (objects[row].weight > 0) match[best_anchors[row].index] = row;
    }
  }
  return match;
}

}  // namespace boxwright
