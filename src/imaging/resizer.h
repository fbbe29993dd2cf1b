#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "imaging/image.h"
#include "imaging/pixel_scaling.h"

namespace boxwright {

// TensorFlow 1's methods: no half-pixel centres and no antialiasing.
enum class ResizeMethod : uint8_t { kBilinear, kNearestNeighbor, kBicubic, kArea };

// How a photo of any size becomes the network's input.
struct Resizer {
  enum class Kind : uint8_t { kFixedShape, kKeepAspectRatio };

  Kind kind = Kind::kFixedShape;
  ResizeMethod method = ResizeMethod::kBilinear;

  Size size = {300, 300};  // For kFixedShape.

  // For kKeepAspectRatio. Padding goes below and to the right.
  int min_dimension = 600;
  int max_dimension = 1024;
  bool pad_to_max_dimension = false;
  Colour pad_value = {0, 0, 0};
  bool pads_after_scaling = false;  // Then `pad_value` is what the network reads, and not a pixel.

  // The size of a photo after resizing, before padding.
  Size Resized(Size photo) const;
  // The size of every input, padding included; none if it depends on the photo.
  std::optional<Size> FixedSize() const;
  // As a pixel, before scaling.
  Colour PadColour(const PixelScaling& scaling) const;

  bool operator==(const Resizer&) const = default;
};

// A photo's size once it is shrunk, if need be, to be no larger than `side` either way.
Size WithinSide(Size photo, int side);

// Its sizes, as a config gives them.
std::string ToString(const Resizer& resizer);

}  // namespace boxwright
