// Rounds floats to bf16 and lays them out in pairs. Isa::Narrow(low, high) rounds two vectors into one.
#if defined(BOXWRIGHT_CPU_KERNELS_PAIR_PACKING_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef BOXWRIGHT_CPU_KERNELS_PAIR_PACKING_INL_H
#undef BOXWRIGHT_CPU_KERNELS_PAIR_PACKING_INL_H
#else
#define BOXWRIGHT_CPU_KERNELS_PAIR_PACKING_INL_H
#endif

#include <algorithm>
#include <array>
#include <cstring>

#include "cpu/kernels/lanes-inl.h"
#include "cpu/kernels/pair_kernels.h"

HWY_BEFORE_NAMESPACE();
namespace boxwright::cpu::HWY_NAMESPACE {

// Zeros stand in for the floats past `count`, which are not read.
HWY_INLINE Vector LoadUpTo(const float* from, int64_t count) {
  if (count >= kLanes) return hn::LoadU(Floats(), from);
  return count > 0 ? hn::LoadN(Floats(), from, count) : Zero();
}

// Pairs each half in the lower part of a vector with its like in the upper part.
HWY_INLINE Vector Zip(Vector halves) {
  static constexpr auto kOrder = [] {
    std::array<uint16_t, 2 * kLanes> order{};
    for (int i = 0; i < 2 * kLanes; ++i) order[i] = i / 2 + i % 2 * kLanes;
    return order;
  }();
  const hn::Repartition<uint16_t, Floats> tag;
  const auto order = hn::IndicesFromVec(tag, hn::LoadU(tag, kOrder.data()));
  return hn::BitCast(Floats(), hn::TableLookupLanes(hn::BitCast(tag, halves), order));
}

// Which way the vectors of a packed operand run. A line is a row of `a` or a column of `b`.
enum class Way { kAlongLines, kAcrossLines };

// Vector i of kLanes lines by kLanes pairs, the way that they lie in memory.
template <typename Isa, Way kWay>
HWY_INLINE Vector LoadPairs(Elements from, int64_t i, int64_t lines, int64_t depth) {
  if constexpr (kWay == Way::kAlongLines) {
    if (i >= lines) return Zero();
    const float* line = from.data + i * from.row_stride;
    return Isa::Narrow(LoadUpTo(line, depth), LoadUpTo(line + kLanes, depth - kLanes));
  } else {
    if (2 * i >= depth) return Zero();
    const float* even = from.data + 2 * i * from.column_stride;
    const Vector odd = 2 * i + 1 < depth ? LoadUpTo(even + from.column_stride, lines) : Zero();
    return Zip(Isa::Narrow(LoadUpTo(even, lines), odd));
  }
}

template <typename Isa, Way kFrom, Way kTo, bool kWhole, typename Store>
HWY_INLINE void PackSquare(Elements from, int64_t lines, int64_t depth, const Store& store) {
  if constexpr (kFrom == kTo) {
    _Pragma("GCC unroll 2") for (int i = 0; i < kLanes; ++i)
        store(i, LoadPairs<Isa, kFrom>(from, i, lines, depth));
  } else {
    Vector square[kLanes];
    const auto load = [&](int i)
                          BOXWRIGHT_INLINE { square[i] = LoadPairs<Isa, kFrom>(from, i, lines, depth); };
    if constexpr (kWhole) {
      BOXWRIGHT_UNROLL for (int i = 0; i < kLanes; ++i) load(i);
    } else {
      _Pragma("GCC unroll 1") for (int i = 0; i < kLanes; ++i) load(i);
    }
    Transpose(square);
    BOXWRIGHT_UNROLL for (int i = 0; i < kLanes; ++i) store(i, square[i]);
  }
}

// `filled` is the lines and the depth that there are; zeros pad them to the lines and the pairs of `padded`.
template <typename Isa, Way kFrom, Way kTo, typename Store>
HWY_NOINLINE void PackSquares(Elements from, Extent filled, Extent padded, const Store store) {
  constexpr bool kAlong = kFrom == Way::kAlongLines;
  for (int64_t outer = 0; outer < (kAlong ? padded.rows : padded.channels); outer += kLanes) {
    for (int64_t inner = 0; inner < (kAlong ? padded.channels : padded.rows); inner += kLanes) {
      const int64_t line = kAlong ? outer : inner;
      const int64_t pair = kAlong ? inner : outer;
      const auto store_vector = [&](int i, Vector pairs) BOXWRIGHT_INLINE {
        kTo == Way::kAlongLines ? store(line + i, pair, pairs) : store(line, pair + i, pairs);
      };
      const int64_t lines = filled.rows - line;
      const int64_t depth = filled.channels - 2 * pair;
      if (lines >= kLanes && depth >= 2 * kLanes) {
        PackSquare<Isa, kFrom, kTo, true>(from.From(line, 2 * pair), kLanes, 2 * kLanes, store_vector);
      } else {
        PackSquare<Isa, kFrom, kTo, false>(from.From(line, 2 * pair), lines, depth, store_vector);
      }
    }
  }
}

// Calls store(line, pair, vector) over whole squares of kLanes.
template <typename Isa, Way kTo, typename Store>
void Pack(Elements from, Extent filled, Extent padded, const Store& store) {
  if (from.column_stride == 1) return PackSquares<Isa, Way::kAlongLines, kTo>(from, filled, padded, store);
  PackSquares<Isa, Way::kAcrossLines, kTo>(from, filled, padded, store);
}

// The other half of each pair is another caller's, who may be writing it now.
inline void SetLoneRow(PairedMatrix matrix, int64_t row, Range columns, Elements values) {
  for (int64_t i = 0; i < RoundUp(columns.size(), kLanes); ++i) {
    const hwy::bfloat16_t half = hwy::BF16FromF32(i < columns.size() ? *values.From(0, i).data : 0);
    char* pair = reinterpret_cast<char*>(matrix.At(row / 2, columns.begin + i));
    std::memcpy(pair + row % 2 * sizeof(half), &half, sizeof(half));
  }
}

template <typename Isa>
void SetPairs(PairedMatrix matrix, Range rows, Range columns, Elements values) {
  if (rows.size() <= 0) return;
  if (rows.begin % 2 == 1) {
    SetLoneRow(matrix, rows.begin++, columns, values);
    values = values.From(1);
  }
  // Whoever sets the last row pads the depth.
  const bool last = rows.end == matrix.rows;
  if (!last && rows.end % 2 == 1) {
    --rows.end;
    SetLoneRow(matrix, rows.end, columns, values.From(rows.size()));
  }
  const Range pairs = {rows.begin / 2, last ? PaddedPairs(matrix.rows) : rows.end / 2};
  Pack<Isa, Way::kAcrossLines>(
      values.Transposed(), {columns.size(), rows.size()}, {columns.size(), pairs.size()},
      [=](int64_t column, int64_t pair, Vector vector) BOXWRIGHT_INLINE {
        if (pair >= pairs.size()) return;
        hn::StoreU(vector, Floats(), matrix.At(pairs.begin, columns.begin + column) + pair * kTileSide);
      });
}

}  // namespace boxwright::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
