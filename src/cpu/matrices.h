#pragma once

#include "base/arithmetic.h"
#include "cpu/kernels/product_kernels.h"

namespace boxwright::cpu {

inline int64_t PanelWidth() { return ProductKernels::Get().panel_width; }
inline void Multiply(const Product& product, Lookahead& lookahead) {
  ProductKernels::Get().multiply(product, lookahead);
}
inline void Multiply(const Product& product) {
  Lookahead nothing;
  Multiply(product, nothing);
}

// A stride for rows that a product reads: whole cache lines, and an odd number of them, so that the rows
// do not compete for the same places in the cache.
inline int64_t PaddedStride(int64_t floats) { return (DivideUp(floats, kLineFloats) | 1) * kLineFloats; }
inline Panels PanelsOf(Rows<const float> padded) { return {padded.data, padded.stride, PanelWidth()}; }

// Room for the right side of a product, with each panel in one stretch of memory.
class PackedMatrix {
 public:
  PackedMatrix(float* data, int64_t rows) : data_(data), rows_(rows) {}

  static int64_t Size(Extent extent) {
    return RoundUp(extent.rows * RoundUp(extent.channels, PanelWidth()), kLineFloats);
  }

  // A column that is named here must be the first of a panel.
  void Set(Range rows, Range columns, Elements values) const;
  Panels From(int64_t column) const { return {data_ + column * rows_, width_, width_ * rows_}; }

 private:
  float* data_;
  int64_t rows_;
  int64_t width_ = PanelWidth();
};

}  // namespace boxwright::cpu
