#pragma once

#include <vector>

#include "detection/box.h"

namespace boxwright {

// Greedy suppression: offer it boxes, best first.
class Suppressor {
 public:
  explicit Suppressor(float iou_threshold) : iou_threshold_(iou_threshold) {}

  // Keeps the box, unless it overlaps a kept one by more than the threshold.
  bool Keep(const Box& box);
  int kept() const { return kept_; }

 private:
  float iou_threshold_;
  int kept_ = 0;
  std::vector<Box> by_top_edge_;  // Those of the kept boxes that can overlap another.
};

}  // namespace boxwright
