#pragma once

#include <span>
#include <vector>

#include "base/random.h"
#include "data/augmentation.h"
#include "detection/box.h"
#include "imaging/lazy_image.h"

namespace boxwright {

// Applies the steps in order; FindFault must have passed them. No pixel is touched yet.
void Augment(std::span<const Augmentation> steps, const Random& random, LazyImage& photo,
             std::vector<Object>& objects);

}  // namespace boxwright
