#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "detection/box.h"

namespace boxwright {

// Red, green and blue, from 0 to 255.
using Colour = std::array<float, 3>;

// The nearest 8-bit level.
inline uint8_t ToByte(float level) {
  return static_cast<uint8_t>(std::min(std::max(0.5F, level + 0.5F), 255.F));
}

// A rectangle of whole pixels.
struct Rect {
  int top = 0;
  int left = 0;
  int height = 0;
  int width = 0;

  int bottom() const { return top + height; }
  int right() const { return left + width; }
  Size size() const { return {height, width}; }
  bool empty() const { return height <= 0 || width <= 0; }
  bool operator==(const Rect&) const = default;
};

inline Rect Whole(Size size) { return {0, 0, size.height, size.width}; }

inline Rect Intersection(const Rect& a, const Rect& b) {
  const int top = std::max(a.top, b.top);
  const int left = std::max(a.left, b.left);
  return {top, left, std::max(std::min(a.bottom(), b.bottom()) - top, 0),
          std::max(std::min(a.right(), b.right()) - left, 0)};
}

// 8-bit RGB, row after row.
struct Image {
  Size size;
  std::vector<uint8_t> rgb;

  Image() = default;
  explicit Image(Size black_size) : size(black_size), rgb(Pixels(size) * 3) {}

  uint8_t* at(int y, int x) { return rgb.data() + (int64_t{y} * size.width + x) * 3; }
  const uint8_t* at(int y, int x) const { return rgb.data() + (int64_t{y} * size.width + x) * 3; }
  bool operator==(const Image&) const = default;
};

}  // namespace boxwright
