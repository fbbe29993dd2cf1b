#pragma once

#include "base/arithmetic.h"
#include "cpu/kernels/product_kernels.h"
#include "graph/precision.h"

namespace boxwright::cpu {

inline int64_t PanelWidth() { return ProductKernels::Get().panel_width; }

// One of the strides of `a` is 1. In bf16 both operands are rounded to the nearest, sums are floats, and `b`
// is either a PackedMatrix of that precision or PanelsOf() some rows.
void Multiply(const Product& product, Lookahead& lookahead, Precision precision = Precision::kF32);
inline void Multiply(const Product& product, Precision precision = Precision::kF32) {
  Lookahead nothing;
  Multiply(product, nothing, precision);
}

// A stride for rows that a product reads: whole cache lines, and an odd number of them, so that the rows
// do not compete for the same places in the cache.
inline int64_t PaddedStride(int64_t floats) { return (DivideUp(floats, kLineFloats) | 1) * kLineFloats; }
inline Panels PanelsOf(Rows<const float> padded) { return {padded.data, padded.stride, PanelWidth()}; }

// Room for the right side of a product, with each panel in one stretch of memory.
class PackedMatrix {
 public:
  PackedMatrix(float* data, int64_t rows, Precision precision = Precision::kF32)
      : data_(data), rows_(rows), precision_(precision) {}

  // In floats.
  static int64_t Size(Extent extent, Precision precision = Precision::kF32);

  // One of the strides is 1. The first column is a multiple of PanelWidth(). Threads may set any rows at
  // once, but in bf16 a row at an odd boundary is slow.
  void Set(Range rows, Range columns, Elements values) const;
  // The column is a multiple of PanelWidth() and, in bf16, of 16.
  Panels From(int64_t column) const;

 private:
  float* data_;
  int64_t rows_;
  Precision precision_;
  int64_t width_ = PanelWidth();
};

}  // namespace boxwright::cpu
