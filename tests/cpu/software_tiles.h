#pragma once

#include <bit>
#include <cmath>

#include "cpu/kernels/tile_config.h"

namespace boxwright::cpu {

// Half 0 or 1 of a pair of bf16, as the instructions read it.
[[gnu::always_inline]] inline float HalfOf(float pair, int half) {
  const auto value = std::bit_cast<float>(std::bit_cast<uint32_t>(pair) >> (16 * half) << 16);
  return std::fpclassify(value) == FP_SUBNORMAL ? 0 : value;
}

// AMX's instructions, on tiles that each thread has for itself.
class SoftwareTiles {
 public:
  // Reads the bytes, as the processor does, and not the fields.
  static void Configure(const TileConfig& config);
  static void Release();

  template <int kTile>
  static void Clear() {
    Clear(kTile);
  }
  template <int kTile>
  static void Load(Rows<const float> from) {
    Load(kTile, from);
  }
  template <int kTile>
  static void Stream(Rows<const float> from) {
    Load(kTile, from);
  }
  template <int kTile>
  static void Store(Rows<float> to) {
    Store(kTile, to);
  }
  template <int kSums, int kLeft, int kRight>
  static void MulAdd() {
    static_assert(kSums != kLeft && kSums != kRight && kLeft != kRight);
    MulAdd(kSums, kLeft, kRight);
  }

 private:
  static void Clear(int tile);
  static void Load(int tile, Rows<const float> from);
  static void Store(int tile, Rows<float> to);
  static void MulAdd(int sums, int left, int right);
};

}  // namespace boxwright::cpu
