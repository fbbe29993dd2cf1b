#pragma once

#include <algorithm>
#include <cstdint>

namespace boxwright {

struct Size {
  int height = 0;
  int width = 0;

  bool operator==(const Size&) const = default;
};

constexpr int64_t Pixels(Size size) { return int64_t{size.height} * size.width; }

// Relative (0 to 1) unless a declaration says pixels.
struct Box {
  float ymin = 0;
  float xmin = 0;
  float ymax = 0;
  float xmax = 0;

  float height() const { return ymax - ymin; }
  float width() const { return xmax - xmin; }
  float area() const { return height() * width(); }
  bool operator==(const Box&) const = default;
};

inline float IntersectionArea(const Box& a, const Box& b) {
  return std::max(std::min(a.ymax, b.ymax) - std::max(a.ymin, b.ymin), 0.F) *
         std::max(std::min(a.xmax, b.xmax) - std::max(a.xmin, b.xmin), 0.F);
}

inline float IntersectionOverUnion(const Box& a, const Box& b) {
  const float shared = IntersectionArea(a, b);
  return shared == 0 ? 0 : shared / (a.area() + b.area() - shared);
}

inline Box Clip(const Box& box, const Box& window) {
  return {std::clamp(box.ymin, window.ymin, window.ymax), std::clamp(box.xmin, window.xmin, window.xmax),
          std::clamp(box.ymax, window.ymin, window.ymax), std::clamp(box.xmax, window.xmin, window.xmax)};
}

// The box in coordinates where `window` runs from 0 to 1.
inline Box RelativeTo(const Box& box, const Box& window) {
  const float y = 1 / window.height();
  const float x = 1 / window.width();
  return {(box.ymin - window.ymin) * y, (box.xmin - window.xmin) * x, (box.ymax - window.ymin) * y,
          (box.xmax - window.xmin) * x};
}

inline Box ToPixels(const Box& box, Size size) {
  const auto y = static_cast<float>(size.height);
  const auto x = static_cast<float>(size.width);
  return {box.ymin * y, box.xmin * x, box.ymax * y, box.xmax * x};
}

// A labelled object in a photo.
struct Object {
  Box box;
  int class_id = 0;  // As in the label map, from 1.
  float weight = 1;
  bool is_crowd = false;
  bool is_difficult = false;  // The Pascal scores leave it out.
  bool is_group_of = false;   // One box around several objects, as in Open Images.
};

struct Detection {
  Box box;
  int class_id = 0;  // As in the label map, from 1.
  float score = 0;
  int source = 0;  // The anchor, proposal or cell it came from.
};

}  // namespace boxwright
