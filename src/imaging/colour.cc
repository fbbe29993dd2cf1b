#include "imaging/colour.h"

#include <cmath>

namespace boxwright {
namespace {

// By value and without branches, so that the loops below vectorise.
float Min(float a, float b) { return a < b ? a : b; }
float Max(float a, float b) { return a > b ? a : b; }
float Clamp(float value, float high) { return Min(Max(value, 0), high); }

// Divisors are kept above this. Where it matters, the quotient is multiplied by zero.
constexpr float kTiny = 1e-12F;

template <typename Change>
void ChangePixels(const Change change, float* __restrict rgb, int64_t count) {
  for (int64_t x = 0; x < count; ++x) {
    const auto [r, g, b] = change(rgb[x * 3], rgb[x * 3 + 1], rgb[x * 3 + 2]);
    rgb[x * 3] = Clamp(r, 255);
    rgb[x * 3 + 1] = Clamp(g, 255);
    rgb[x * 3 + 2] = Clamp(b, 255);
  }
}

template <typename Change>
void Recolour(const Change& change, LazyImage& image) {
  image.Recolour(
      [change](float* rgb, int count, LazyImage::PixelNumbers) { ChangePixels(change, rgb, count); });
}

}  // namespace

void AdjustBrightness(float delta, LazyImage& image) {
  Recolour([by = delta * 255](float r, float g, float b) { return Colour{r + by, g + by, b + by}; }, image);
}

void AdjustContrast(float factor, LazyImage& image) {
  image.RecolourWithMean([factor](float* rgb, int count, const Colour& mean) {
    const auto stretch = [factor, mean](float r, float g, float b) {
      return Colour{(r - mean[0]) * factor + mean[0], (g - mean[1]) * factor + mean[1],
                    (b - mean[2]) * factor + mean[2]};
    };
    ChangePixels(stretch, rgb, count);
  });
}

void AdjustHue(float turn, LazyImage& image) {
  // Hue runs from 0 to 6, with red at 0, green at 2 and blue at 4.
  const auto rotate = [shift = (turn - std::floor(turn)) * 6](float r, float g, float b) {
    const float high = Max(r, Max(g, b));
    const float low = Min(r, Min(g, b));
    const float chroma = high - low;
    const float lead = r == high ? g - b : (g == high ? b - r : r - g);
    const float primary = r == high ? 0.F : (g == high ? 2.F : 4.F);
    const float turned = primary + lead / Max(chroma, kTiny) + shift;
    const float hue = turned >= 6 ? turned - 6 : turned;
    // A channel is highest within 1 of its own hue, and lowest from 2 away.
    const auto channel = [=](float own_hue) {
      const float apart = std::abs(hue - own_hue);
      return low + chroma * Clamp(2 - Min(apart, 6 - apart), 1);
    };
    return Colour{channel(0), channel(2), channel(4)};
  };
  Recolour(rotate, image);
}

void AdjustSaturation(float factor, LazyImage& image) {
  // With hue and value fixed, each channel's gap below the highest scales, until the lowest is 0.
  const auto saturate = [factor](float r, float g, float b) {
    const float high = Max(r, Max(g, b));
    const float scale = Clamp(factor, high / Max(high - Min(r, Min(g, b)), kTiny));
    return Colour{high - (high - r) * scale, high - (high - g) * scale, high - (high - b) * scale};
  };
  Recolour(saturate, image);
}

void MakeGrey(LazyImage& image) {
  const auto grey = [](float r, float g, float b) {
    const float level = r * 0.2989F + g * 0.587F + b * 0.114F;
    return Colour{level, level, level};
  };
  Recolour(grey, image);
}

}  // namespace boxwright
