#include "detection/targets.h"

#include <algorithm>

#include "base/error.h"

namespace boxwright {

void AssignTargets(const TargetSettings& settings, std::span<const Object> objects,
                   std::span<const Box> anchors, std::span<const int> match, const Targets& targets) {
  const size_t count = anchors.size();
  Require(match.size() == count && targets.boxes.size() == 4 * count && targets.box_weights.size() == count &&
              targets.labels.size() == count && targets.class_weights.size() == count,
          "targets need one row for each anchor");
  std::ranges::fill(targets.boxes, 0.F);
  std::ranges::fill(targets.box_weights, 0.F);
  std::ranges::fill(targets.labels, 0.F);
  for (size_t i = 0; i < count; ++i) {
    if (match[i] < 0) {
      targets.class_weights[i] = match[i] == kNegativeMatch ? settings.negative_class_weight : 0;
      continue;
    }
    const Object& object = objects[match[i]];
    std::ranges::copy(settings.coder.Encode(object.box, anchors[i]), &targets.boxes[4 * i]);
    const bool known = object.class_id >= 1 && object.class_id <= settings.num_classes;
    targets.labels[i] = known ? static_cast<float>(object.class_id) : kNoClassLabel;
    targets.box_weights[i] = object.weight;
    targets.class_weights[i] = object.weight;
  }
}

}  // namespace boxwright
