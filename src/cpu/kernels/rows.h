#pragma once

#include <cstdint>

#include "graph/op_settings.h"

namespace boxwright::cpu {

inline constexpr int64_t kLineFloats = 16;  // In a cache line.

struct Extent {
  int64_t rows = 0;
  int64_t channels = 0;
};

// Rows of channels, `stride` elements apart.
template <typename T>
struct Rows {
  T* data = nullptr;
  int64_t stride = 0;

  T* operator[](int64_t row) const { return data + row * stride; }
  Rows From(int64_t row, int64_t channel = 0) const { return {data + row * stride + channel, stride}; }
  operator Rows<const T>() const { return {data, stride}; }  // NOLINT(google-explicit-constructor)
};

// What follows a layer, channel by channel: curve(clamp(scale * raw + shift, low, high)).
struct Affine {
  const float* scale = nullptr;
  const float* shift = nullptr;
  const float* mean = nullptr;
  float low = 0;
  float high = 0;
  ActivationKind curve = ActivationKind::kNone;  // Only the TensorKernels can apply one.
};

// The storage type that halves memory: the upper half of a float.
enum class Bfloat16 : uint16_t {};

}  // namespace boxwright::cpu
