#pragma once

#include <span>

#include "base/random.h"
#include "data/augmentation.h"
#include "detection/box.h"
#include "imaging/image.h"

namespace boxwright {

// Draws a crop that covers enough of at least one object, with the distribution of TensorFlow's
// sample_distorted_bounding_box. After 100 failed tries it is the whole photo.
Rect SampleCrop(const RandomCropImage& limits, Size photo, std::span<const Object> objects, Random& random);

}  // namespace boxwright
