#pragma once

#include <span>
#include <string>

#include "detection/box.h"
#include "imaging/image.h"

namespace boxwright {

struct LabelledBox {
  Box box;
  int class_id = 0;   // Chooses the colour.
  std::string label;  // UTF-8, such as "dog 87%".
};

// Draws frames and labels, sized to suit the photo. Earlier boxes lie on top.
void DrawBoxes(std::span<const LabelledBox> boxes, Image& photo);

}  // namespace boxwright
