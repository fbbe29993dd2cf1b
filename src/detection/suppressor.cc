#include "detection/suppressor.h"

#include <algorithm>
#include <cmath>

namespace boxwright {

bool Suppressor::Keep(const Box& box) {
  if (box.height() > 0 && box.width() > 0 && std::isfinite(box.area())) {
    // An overlap above t needs top edges within (1 - t) / t heights. The margin covers rounding.
    const float reach = box.height() * (1.001F / iou_threshold_ - 1);
    auto other = std::ranges::lower_bound(by_top_edge_, box.ymin - reach, {}, &Box::ymin);
    for (; other != by_top_edge_.end() && other->ymin <= box.ymin + reach; ++other) {
      if (IntersectionOverUnion(box, *other) > iou_threshold_) return false;
    }
    by_top_edge_.insert(std::ranges::upper_bound(by_top_edge_, box.ymin, {}, &Box::ymin), box);
  }
  ++kept_;
  return true;
}

}  // namespace boxwright
