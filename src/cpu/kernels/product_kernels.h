#pragma once

#include "cpu/kernels/lookahead.h"
#include "cpu/kernels/rows.h"

namespace boxwright::cpu {

// A matrix that is read an element at a time, and so may lie either way round.
struct Elements {
  const float* data = nullptr;
  int64_t row_stride = 0;
  int64_t column_stride = 1;

  static Elements Of(Rows<const float> rows) { return {rows.data, rows.stride, 1}; }
  Elements Transposed() const { return {data, column_stride, row_stride}; }
  Elements From(int64_t row, int64_t column = 0) const {
    return {data + row * row_stride + column * column_stride, row_stride, column_stride};
  }
};

// A matrix that is read a panel of columns at a time. Each row must be readable to the end of a vector.
struct Panels {
  const float* data = nullptr;
  int64_t row_stride = 0;
  int64_t panel_stride = 0;
  bool paired = false;  // It holds bf16, as PackedMatrix lays that out.
};

// c[m, n] = a[m, k] * b[k, n], or that added to c.
struct Product {
  int64_t m = 0;
  int64_t n = 0;
  int64_t k = 0;
  Elements a;
  Panels b;
  Rows<float> c;
  bool add = false;
  bool a_has_zeros = false;        // Perhaps enough to be worth skipping, as after a ReLU.
  const Affine* finish = nullptr;  // If any, it is applied to the result as that is stored.
  int64_t first_channel = 0;       // Of `finish`, in the parts that a kernel cuts a product into.
};

struct ProductKernels {
  int64_t panel_width;
  void (*multiply)(const Product&, Lookahead&);
  // Lays rows out in panels, which are `panel_stride` apart.
  void (*pack)(Extent, Rows<const float> in, float* out, int64_t panel_stride);
  // out = in transposed, or that added to out. The extent is that of `in`.
  void (*transpose)(Extent, Rows<const float> in, bool add, Rows<float> out);

  static const ProductKernels& Get();
};

}  // namespace boxwright::cpu
