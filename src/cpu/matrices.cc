#include "cpu/matrices.h"

#include <algorithm>

#include "cpu/kernels/tensor_kernels.h"

namespace boxwright::cpu {
namespace {

void Copy(Extent extent, Elements from, Rows<float> to) {
  if (from.column_stride == 1) {
    return TensorKernels<float>::Get().scale_into(extent, {from.data, from.row_stride}, 1, false, to);
  }
  for (int64_t column = 0; column < extent.channels; ++column) {
    for (int64_t row = 0; row < extent.rows; ++row) to[row][column] = *from.From(row, column).data;
  }
}

}  // namespace

void PackedMatrix::Set(Range rows, Range columns, Elements values) const {
  const auto copy = [&](int64_t row, int64_t column) {
    Copy({std::min(kLineFloats, rows.end - row), std::min(width_, columns.end - column)},
         values.From(row - rows.begin, column - columns.begin),
         {data_ + column * rows_ + row * width_, width_});
  };
  // In squares, taken in the order that the values lie in.
  if (values.column_stride == 1) {
    for (int64_t row = rows.begin; row < rows.end; row += kLineFloats) {
      for (int64_t column = columns.begin; column < columns.end; column += width_) copy(row, column);
    }
  } else {
    for (int64_t column = columns.begin; column < columns.end; column += width_) {
      for (int64_t row = rows.begin; row < rows.end; row += kLineFloats) copy(row, column);
    }
  }
}

}  // namespace boxwright::cpu
