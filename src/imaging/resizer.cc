#include "imaging/resizer.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace boxwright {

Size Resizer::Resized(Size photo) const {
  if (kind == Kind::kFixedShape) return size;
  const auto [shorter, longer] = std::minmax(photo.height, photo.width);
  const float scale = std::min(static_cast<float>(min_dimension) / static_cast<float>(shorter),
                               static_cast<float>(max_dimension) / static_cast<float>(longer));
  const auto scaled = [&](int side) {
    return std::clamp(static_cast<int>(std::lrint(scale * static_cast<float>(side))), 1, max_dimension);
  };
  return {scaled(photo.height), scaled(photo.width)};
}

std::optional<Size> Resizer::FixedSize() const {
  if (kind == Kind::kFixedShape) return size;
  if (pad_to_max_dimension) return Size{max_dimension, max_dimension};
  return std::nullopt;
}

Colour Resizer::PadColour(const PixelScaling& scaling) const {
  if (!pads_after_scaling) return pad_value;
  Colour colour;
  for (size_t c = 0; c < colour.size(); ++c)
    colour[c] = (pad_value[c] - scaling.offset[c]) / scaling.scale[c];
  return colour;
}

Size WithinSide(Size photo, int side) {
  if (std::max(photo.height, photo.width) <= side) return photo;
  return Resizer{.kind = Resizer::Kind::kKeepAspectRatio, .min_dimension = side, .max_dimension = side}
      .Resized(photo);
}

std::string ToString(const Resizer& resizer) {
  if (resizer.kind == Resizer::Kind::kFixedShape)
    return fmt::format("height: {} width: {}", resizer.size.height, resizer.size.width);
  return fmt::format("min_dimension: {} max_dimension: {}", resizer.min_dimension, resizer.max_dimension);
}

}  // namespace boxwright
