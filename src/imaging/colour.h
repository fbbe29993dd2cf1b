#pragma once

#include "imaging/lazy_image.h"

// TensorFlow's colour adjustments. Each keeps the levels within 0 to 255, without rounding them.

namespace boxwright {

// `delta` is a share of the full range.
void AdjustBrightness(float delta, LazyImage& image);
// Scales each channel's distance from its mean.
void AdjustContrast(float factor, LazyImage& image);
// `turn` is a share of the colour circle.
void AdjustHue(float turn, LazyImage& image);
void AdjustSaturation(float factor, LazyImage& image);
void MakeGrey(LazyImage& image);

}  // namespace boxwright
