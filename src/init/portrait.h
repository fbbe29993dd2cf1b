#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "prepare/class_ids.h"
#include "prepare/placement.h"

namespace boxwright {

// Values with weights, to take quantiles of.
class Spread {
 public:
  struct Item {
    double value;
    double weight = 1;
  };

  explicit Spread(std::vector<Item> items);
  double At(double share) const;

 private:
  std::vector<Item> items_;  // In rising order, each with the weight of all up to it.
};

// What a recipe needs to know of the training photos. Each class counts alike, as it does in the scores.
struct Portrait {
  int64_t photos = 0;
  int64_t most_boxes = 0;  // In one photo.
  Spread photo_sides;      // The root of the area, in pixels.
  Spread photo_shapes;     // Width over height.
  Spread box_sides;        // As a share of the photo's.
  Spread box_shapes;       // On a square photo.
  // Whether a class is one that a mirror changes, such as "left hand" or "7".
  bool has_handed_class = false;
};

// Some photo has a box.
Portrait Portray(std::span<const SoundPhoto* const> photos, const std::vector<RecordClass>& classes);

}  // namespace boxwright
