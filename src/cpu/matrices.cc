#include "cpu/matrices.h"

#include <algorithm>
#include <stdexcept>

#include "cpu/kernels/pair_kernels.h"
#include "cpu/kernels/tensor_kernels.h"

namespace boxwright::cpu {
namespace {

const PairKernels& Pairs() { return PairKernels::Get(ChosenBfloat16Engine()); }

}  // namespace

void Multiply(const Product& product, Lookahead& lookahead, Precision precision) {
  const bool in_pairs = precision == Precision::kBf16;
  if (product.b.paired ? !in_pairs : in_pairs && product.b.panel_stride != PanelWidth()) {
    throw std::logic_error("a matrix was packed for another precision");
  }
  if (!in_pairs) return ProductKernels::Get().multiply(product, lookahead);
  Pairs().multiply(product, lookahead);
  if (product.finish != nullptr)
    TensorKernels<float>::Get().activate({product.m, product.n}, product.c, *product.finish, product.c);
}

int64_t PackedMatrix::Size(Extent extent, Precision precision) {
  if (precision == Precision::kBf16) return PaddedPairs(extent.rows) * RoundUp(extent.channels, kTileSide);
  return RoundUp(extent.rows * RoundUp(extent.channels, PanelWidth()), kLineFloats);
}

Panels PackedMatrix::From(int64_t column) const {
  if (precision_ == Precision::kF32) return {data_ + column * rows_, width_, width_ * rows_};
  if (column % kTileSide != 0) throw std::logic_error("a product begins inside a panel");
  return PairedMatrix{data_, rows_}.From(column);
}

void PackedMatrix::Set(Range rows, Range columns, Elements values) const {
  if (precision_ == Precision::kBf16) return Pairs().set({data_, rows_}, rows, columns, values);
  const auto panel = [&](int64_t row, int64_t column) {
    return Rows<float>{data_ + column * rows_ + row * width_, width_};
  };
  // In the order that the values lie in.
  if (values.column_stride == 1) {
    ProductKernels::Get().pack({rows.size(), columns.size()}, {values.data, values.row_stride},
                               panel(rows.begin, columns.begin).data, width_ * rows_);
  } else {
    for (int64_t column = columns.begin; column < columns.end; column += width_) {
      const Elements from = values.From(0, column - columns.begin);
      ProductKernels::Get().transpose({std::min(width_, columns.end - column), rows.size()},
                                      {from.data, from.column_stride}, false, panel(rows.begin, column));
    }
  }
}

}  // namespace boxwright::cpu
