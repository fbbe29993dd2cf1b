#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "graph/precision.h"

namespace boxwright::cpu {

// How work is cut up. It fixes the order of every sum, so results depend on it and not on the threads.
struct Tuning {
  // Raised when the kernels or these figures change the order of a sum.
  static constexpr int kVersion = 3;

  int pieces = 32;  // The most that one loop is cut into. A power of two.
  Precision precision = Precision::kF32;
  int64_t tile_floats = 20480;   // What a tile's operands should come to.
  int64_t min_tile_rows = 120;   // Fewer would not repay the reading of a layer's weights.
  int64_t min_slice = 128;       // The narrowest slice of channels.
  int64_t min_band_lines = 12;   // For two layers to be fused a band at a time.
  int64_t winograd_tiles = 512;  // The most that are transformed at a time.
  double direct_cost = 1.15;     // Of a multiplication in a direct convolution, with its gathering.

  // What a large loop should have at the least, even at some cost.
  int64_t wanted_pieces() const { return std::max(pieces / 4, 1); }

  // So that wanted_pieces() is twice the threads, or their number where they are many.
  static int PiecesFor(int threads) {
    const auto count = static_cast<int>(std::bit_ceil(unsigned(threads)));
    return std::clamp(8 * count, 32, std::max(128, 4 * count));
  }
};

}  // namespace boxwright::cpu
