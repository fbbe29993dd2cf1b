// What all kernels share. Highway includes this once for each instruction set.
#if defined(BOXWRIGHT_CPU_KERNELS_LANES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef BOXWRIGHT_CPU_KERNELS_LANES_INL_H
#undef BOXWRIGHT_CPU_KERNELS_LANES_INL_H
#else
#define BOXWRIGHT_CPU_KERNELS_LANES_INL_H
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <type_traits>

#include "base/arithmetic.h"
#include "cpu/kernels/rows.h"

#define BOXWRIGHT_INLINE HWY_ATTR __attribute__((always_inline))
#define BOXWRIGHT_UNROLL _Pragma("GCC unroll 16")

HWY_BEFORE_NAMESPACE();
namespace boxwright::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::ScalableTag<float>;
using Vector = hn::Vec<Floats>;

inline constexpr int64_t kLanes = hn::MaxLanes(Floats());
// As many rows as leave registers for two vectors each.
inline constexpr int kBlockRows = kLanes == 16 ? 8 : 4;

HWY_INLINE Vector Zero() { return hn::Zero(Floats()); }
HWY_INLINE Vector All(float value) { return hn::Set(Floats(), value); }

// Each perfect shuffle moves one bit of the row's number into the column's.
HWY_INLINE void Transpose(Vector* square) {
  BOXWRIGHT_UNROLL for (int round = 1; round < kLanes; round *= 2) {
    Vector shuffled[kLanes];
    BOXWRIGHT_UNROLL for (int64_t i = 0; i < kLanes / 2; ++i) {
      shuffled[2 * i] = hn::InterleaveWholeLower(Floats(), square[i], square[i + kLanes / 2]);
      shuffled[2 * i + 1] = hn::InterleaveWholeUpper(Floats(), square[i], square[i + kLanes / 2]);
    }
    BOXWRIGHT_UNROLL for (int i = 0; i < kLanes; ++i) square[i] = shuffled[i];
  }
}

// One vector's worth of the channels in a row. Arithmetic is in floats, whatever the storage type.
template <bool kWhole>
struct Lanes {
  int64_t first;
  size_t count;

  HWY_INLINE Vector Load(const float* row) const { return LoadAs(Floats(), row); }
  HWY_INLINE void Store(Vector value, float* row) const { StoreAs(Floats(), value, row); }

  HWY_INLINE Vector Load(const Bfloat16* row) const {
    return hn::PromoteTo(Floats(), LoadAs(Halves(), reinterpret_cast<const hwy::bfloat16_t*>(row)));
  }
  HWY_INLINE void Store(Vector value, Bfloat16* row) const {
    StoreAs(Halves(), hn::DemoteTo(Halves(), value), reinterpret_cast<hwy::bfloat16_t*>(row));
  }

  HWY_INLINE void AddTo(Vector value, float* row) const { Store(hn::Add(Load(row), value), row); }

 private:
  using Halves = hn::Rebind<hwy::bfloat16_t, Floats>;

  template <typename Tag>
  HWY_INLINE hn::Vec<Tag> LoadAs(Tag tag, const hn::TFromD<Tag>* row) const {
    return kWhole ? hn::LoadU(tag, row + first) : hn::LoadN(tag, row + first, count);
  }
  template <typename Tag>
  HWY_INLINE void StoreAs(Tag tag, hn::Vec<Tag> value, hn::TFromD<Tag>* row) const {
    kWhole ? hn::StoreU(value, tag, row + first) : hn::StoreN(value, tag, row + first, count);
  }
};

// Calls body(lanes) across the channels.
template <typename Body>
HWY_INLINE void ForEachVector(int64_t channels, const Body& body) {
  int64_t first = 0;
  for (; first + kLanes <= channels; first += kLanes) body(Lanes<true>{first, kLanes});
  if (first < channels) body(Lanes<false>{first, static_cast<size_t>(channels - first)});
}

// Calls body(row, lanes) in the order of memory.
template <typename Body>
HWY_INLINE void ForEachRow(Extent extent, const Body& body) {
  for (int64_t row = 0; row < extent.rows; ++row) {
    ForEachVector(extent.channels, [&](auto lanes) BOXWRIGHT_INLINE { body(row, lanes); });
  }
}

// Calls body(rows, lanes) over segments of a row of pixels, which are `stride` apart in what a window reads.
// So many of them stay in the first cache from one vector of channels to the next.
template <typename Body>
HWY_INLINE void ForEachSegment(Extent extent, int stride, const Body& body) {
  constexpr int64_t kSegmentPixels = 40;
  const int64_t segments = std::min(DivideUp(extent.rows * stride, kSegmentPixels), extent.rows);
  for (int64_t segment = 0; segment < segments; ++segment) {
    const Range pixels = EvenPart(extent.rows, segments, segment);
    ForEachVector(extent.channels, [&](auto lanes) BOXWRIGHT_INLINE { body(pixels, lanes); });
  }
}

// Calls body(first row, count, lanes) over blocks of rows; the count is a constant, so loops over it unroll.
// What belongs to a channel stays in registers for a block, and memory is still met nearly in order.
template <int kRows = kBlockRows, typename Body>
HWY_INLINE void ForEachBlock(Extent extent, const Body& body, int64_t row = 0) {
  for (; row + kRows <= extent.rows; row += kRows) {
    ForEachVector(extent.channels, [&](auto lanes) BOXWRIGHT_INLINE {
      body(row, std::integral_constant<int, kRows>(), lanes);
    });
  }
  if constexpr (kRows > 1) ForEachBlock<kRows / 2>(extent, body, row);
}

}  // namespace boxwright::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
