#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>
#include <vector>

#include "base/random.h"
#include "imaging/lazy_image.h"

namespace boxwright::testing {

inline Image Noise(Size size, uint64_t seed = 1) {
  Random random(seed);
  Image image(size);
  for (uint8_t& level : image.rgb) level = random.Below(256);
  return image;
}

inline std::vector<float> Levels(LazyImage& image) {
  std::vector<float> levels(Pixels(image.size()) * 3);
  image.Render({}, levels.data());
  return levels;
}

// Infinite if the lengths differ or a value is not a number.
inline float LargestGap(std::span<const float> a, std::span<const float> b) {
  constexpr float kInfinite = std::numeric_limits<float>::infinity();
  if (a.size() != b.size()) return kInfinite;
  float gap = 0;
  for (size_t i = 0; i < a.size(); ++i)
    gap = std::isnan(a[i] - b[i]) ? kInfinite : std::max(gap, std::abs(a[i] - b[i]));
  return gap;
}

}  // namespace boxwright::testing
