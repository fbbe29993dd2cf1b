#pragma once

#include "base/arithmetic.h"
#include "cpu/kernels/instruction_set.h"
#include "cpu/kernels/product_kernels.h"

// Products in bf16. Processors multiply these in pairs: two neighbours along k, the first in the low half of
// 32 bits. A pair is kept in the room of a float.
namespace boxwright::cpu {

// The side of an AMX tile, which is also the width of a panel of pairs.
inline constexpr int64_t kTileSide = 16;

// Zeros fill the depth to a whole tile.
constexpr int64_t PaddedPairs(int64_t depth) { return RoundUp(DivideUp(depth, 2), kTileSide); }

// The right side of a product: panels of kTileSide columns, each of which has a row for each pair of rows.
struct PairedMatrix {
  float* data = nullptr;
  int64_t rows = 0;

  int64_t panel_stride() const { return PaddedPairs(rows) * kTileSide; }
  float* At(int64_t pair, int64_t column) const {
    return data + column / kTileSide * panel_stride() + pair * kTileSide + column % kTileSide;
  }
  Panels From(int64_t column) const { return {At(0, column), kTileSide, panel_stride(), true}; }
};

// In all Elements here, one of the strides is 1.
struct PairKernels {
  // Writes no other row, and no other column but the zeros that fill the last vector.
  void (*set)(PairedMatrix, Range rows, Range columns, Elements values);
  // `b` is paired, or else plain rows of floats.
  void (*multiply)(const Product&, Lookahead&);

  static const PairKernels& Get(Bfloat16Engine engine);
};

}  // namespace boxwright::cpu
