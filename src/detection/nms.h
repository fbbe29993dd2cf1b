#pragma once

#include <span>
#include <vector>

#include "detection/box.h"

namespace boxwright {

struct NmsSettings {
  // Only scores above this count.
  float score_threshold = 0;
  // A box is dropped if it overlaps a better one of its class by more than this.
  float iou_threshold = 0.6F;
  int max_detections_per_class = 100;
  int max_total_detections = 100;
  // Gives the boxes relative to the clip window.
  bool change_coordinate_frame = true;
  // Each anchor stands for its best class only, and suppresses those of any class.
  bool class_agnostic = false;
};

// One image's scores, [anchors, columns]. Column `first_class_column` is class 1; earlier ones are skipped.
struct ClassScores {
  std::span<const float> values;
  int columns = 1;
  int first_class_column = 0;
};

// The detections, best first. `boxes` is [anchors] or [anchors, classes].
// Suppression sees the boxes unclipped. Those it keeps are clipped, and dropped if nothing is left of them.
std::vector<Detection> SuppressNonMaxima(const NmsSettings& settings, std::span<const Box> boxes,
                                         const ClassScores& scores, const Box& clip_window);

}  // namespace boxwright
