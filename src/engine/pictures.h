#pragma once

#include <span>

#include "detection/label_map.h"
#include "imaging/image.h"

namespace boxwright {

// Labelled with class and score.
void DrawDetections(std::span<const Detection> detections, const LabelMap& labels, Image& photo);
void DrawObjects(std::span<const Object> objects, const LabelMap& labels, Image& photo);

// From left to right, on black.
Image SideBySide(std::span<const Image> pictures);
// No larger than `side` either way.
Image Shrunk(const Image& picture, int side);

}  // namespace boxwright
