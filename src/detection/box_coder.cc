#include "detection/box_coder.h"

#include <cmath>

namespace boxwright {
namespace {

float CentreY(const Box& box) { return box.ymin + box.height() / 2; }
float CentreX(const Box& box) { return box.xmin + box.width() / 2; }

}  // namespace

std::array<float, 4> BoxCoder::Encode(const Box& box, const Box& anchor) const {
  constexpr float kEpsilon = 1e-8F;  // Keeps the code of an empty box finite.
  const float height = anchor.height() + kEpsilon;
  const float width = anchor.width() + kEpsilon;
  return {(CentreY(box) - CentreY(anchor)) / height * scales[0],
          (CentreX(box) - CentreX(anchor)) / width * scales[1],
          std::log((box.height() + kEpsilon) / height) * scales[2],
          std::log((box.width() + kEpsilon) / width) * scales[3]};
}

Box BoxCoder::Decode(const float* code, const Box& anchor) const {
  const float y = code[0] / scales[0] * anchor.height() + CentreY(anchor);
  const float x = code[1] / scales[1] * anchor.width() + CentreX(anchor);
  const float half_height = std::exp(code[2] / scales[2]) * anchor.height() / 2;
  const float half_width = std::exp(code[3] / scales[3]) * anchor.width() / 2;
  return {y - half_height, x - half_width, y + half_height, x + half_width};
}

}  // namespace boxwright
