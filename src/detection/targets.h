#pragma once

#include <span>

#include "detection/box.h"
#include "detection/box_coder.h"
#include "detection/matcher.h"

namespace boxwright {

// The label of an anchor whose object has an id outside 1..num_classes. It equals no column, so the
// target is 0 in all of them, the background's too.
inline constexpr float kNoClassLabel = -1;

struct TargetSettings {
  BoxCoder coder;
  int num_classes = 1;
  float negative_class_weight = 1;
};

// What one image's A anchors should predict. The caller owns the memory.
struct Targets {
  std::span<float> boxes;          // [A, 4]: encoded; zeros where not matched.
  std::span<float> box_weights;    // [A]: the object's weight; 0 where not matched.
  std::span<float> labels;         // [A]: the class id or kNoClassLabel; 0 where not matched.
  std::span<float> class_weights;  // [A]: the object's weight, negative_class_weight, or 0 where ignored.
};

// Fills all of `targets` from the result of Match.
void AssignTargets(const TargetSettings& settings, std::span<const Object> objects,
                   std::span<const Box> anchors, std::span<const int> match, const Targets& targets);

}  // namespace boxwright
