#pragma once

#include <algorithm>

#include "detection/box.h"

namespace boxwright {

enum class Padding {
  kSame,       // As little as gives ceil(size / stride) outputs; an odd amount puts more after than before.
  kSymmetric,  // Half the window before, whatever the size and stride.
  kValid,      // None.
};

// How a convolution or a pool slides over an image.
struct Window {
  Size size = {1, 1};
  int stride = 1;
  int dilation = 1;
  Padding padding = Padding::kSame;

  int taps() const { return size.height * size.width; }
  Size Reach() const { return {(size.height - 1) * dilation + 1, (size.width - 1) * dilation + 1}; }

  // A side is 0 if the window does not fit.
  Size Output(Size input) const {
    const auto along = [&](int length, int reach) {
      return (std::max(padding == Padding::kValid ? length - reach + 1 : length, 0) + stride - 1) / stride;
    };
    return {along(input.height, Reach().height), along(input.width, Reach().width)};
  }

  // The padding above and to the left.
  Size Before(Size input) const {
    const auto along = [&](int length, int outputs, int reach) {
      if (padding == Padding::kSame) return std::max((outputs - 1) * stride + reach - length, 0) / 2;
      return padding == Padding::kSymmetric ? (reach - 1) / 2 : 0;
    };
    const Size output = Output(input);
    return {along(input.height, output.height, Reach().height),
            along(input.width, output.width, Reach().width)};
  }
};

}  // namespace boxwright
