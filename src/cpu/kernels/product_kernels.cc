#include "cpu/kernels/product_kernels.h"

#include "base/arithmetic.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/product_kernels.cc"
#include <hwy/foreach_target.h>

#include "cpu/kernels/epilogue-inl.h"
#include "cpu/kernels/sparse_product-inl.h"

HWY_BEFORE_NAMESPACE();
namespace boxwright::cpu::HWY_NAMESPACE {
namespace {

// A block of the result stays in registers: 12 of 16, or 24 of 32.
constexpr int kRows = 6;
constexpr int kVectors = kLanes == 16 ? 4 : 2;
constexpr int64_t kWidth = kVectors * kLanes;
// So much of a panel of `b` stays in the first cache, and so much of `a` in the second.
constexpr int64_t kDepth = kLanes == 16 ? 128 : 256;
constexpr int64_t kLeftFloats = 32768;

// Where the next block lies.
struct Advance {
  int64_t a = 0;
  int64_t b = 0;
  int64_t c = 0;
  int64_t channels = 0;
};

template <int kHeight, int kCount>
HWY_INLINE void MultiplyBlock(const Product& p, Lookahead::Walk walk) {
  Vector sums[kHeight][kCount];
  BOXWRIGHT_UNROLL for (int r = 0; r < kHeight; ++r) {
    BOXWRIGHT_UNROLL for (int v = 0; v < kCount; ++v) {
      sums[r][v] = Zero();
      if (v * kLanes % kLineFloats == 0) __builtin_prefetch(p.c[r] + v * kLanes);
    }
  }
  const float* a = p.a.data;
  const float* b = p.b.data;
  int64_t steps = p.k;
  // Unrolled, GCC runs out of registers and loses a seventh of the speed.
  do {
    walk.Step();
    Vector right[kCount];
    BOXWRIGHT_UNROLL for (int v = 0; v < kCount; ++v) right[v] = hn::LoadU(Floats(), b + v * kLanes);
    BOXWRIGHT_UNROLL for (int r = 0; r < kHeight; ++r) {
      const Vector left = All(a[r * p.a.row_stride]);
      BOXWRIGHT_UNROLL for (int v = 0; v < kCount; ++v) sums[r][v] = hn::MulAdd(left, right[v], sums[r][v]);
    }
    a += p.a.column_stride;
    b += p.b.row_stride;
  } while (--steps != 0);
  const auto store = [&](int v, auto lanes) BOXWRIGHT_INLINE {
    if (p.finish != nullptr) {
      const Activator activate(*p.finish, lanes, p.first_channel);
      BOXWRIGHT_UNROLL for (int r = 0; r < kHeight; ++r) {
        lanes.Store(activate(p.add ? hn::Add(sums[r][v], lanes.Load(p.c[r])) : sums[r][v]), p.c[r]);
      }
    } else if (p.add) {
      BOXWRIGHT_UNROLL for (int r = 0; r < kHeight; ++r) lanes.AddTo(sums[r][v], p.c[r]);
    } else {
      BOXWRIGHT_UNROLL for (int r = 0; r < kHeight; ++r) lanes.Store(sums[r][v], p.c[r]);
    }
  };
  BOXWRIGHT_UNROLL for (int v = 0; v < kCount; ++v) {
    const int64_t first = v * kLanes;
    if (v + 1 < kCount || first + kLanes == p.n) {
      store(v, Lanes<true>{first, kLanes});
    } else {
      store(v, Lanes<false>{first, static_cast<size_t>(p.n - first)});
    }
  }
}

// A line of blocks of p.m by p.n, by the code that was compiled for that size.
template <int kHeight = kRows, int kCount = kVectors>
HWY_NOINLINE void MultiplyBlocks(const Product& first, int64_t blocks, Advance advance,
                                 Lookahead& lookahead) {
  if constexpr (kHeight > 1) {
    if (first.m < kHeight) return MultiplyBlocks<kHeight - 1, kCount>(first, blocks, advance, lookahead);
  }
  if constexpr (kCount > 1) {
    if (first.n <= (kCount - 1) * kLanes) {
      return MultiplyBlocks<kHeight, kCount - 1>(first, blocks, advance, lookahead);
    }
  }
  for (Product p = first; blocks > 0; --blocks) {
    MultiplyBlock<kHeight, kCount>(p, lookahead.Take(p.k));
    p.a.data += advance.a;
    p.b.data += advance.b;
    p.c.data += advance.c;
    p.first_channel += advance.channels;
  }
}

Product Part(const Product& p, int64_t row, int64_t rows, int64_t panel, int64_t columns) {
  const Panels b = {p.b.data + panel * p.b.panel_stride, p.b.row_stride, p.b.panel_stride};
  return {rows,     columns,
          p.k,      p.a.From(row),
          b,        p.c.From(row, panel * kWidth),
          p.add,    p.a_has_zeros,
          p.finish, p.first_channel + panel * kWidth};
}

// Along the rows of the result, which suits a shallow `b` or a short `a`.
void MultiplyAcross(const Product& p, Lookahead& lookahead) {
  const int64_t panels = p.n / kWidth;
  for (int64_t row = 0; row < p.m;) {
    const int64_t left = p.m - row;
    // Four and three keep the multipliers busier than six and one.
    const int64_t rows = left > kRows && left < 2 * kRows ? left / 2 : std::min<int64_t>(left, kRows);
    if (panels > 0)
      MultiplyBlocks(Part(p, row, rows, 0, kWidth), panels, {0, p.b.panel_stride, kWidth, kWidth}, lookahead);
    if (p.n % kWidth != 0) MultiplyBlocks(Part(p, row, rows, panels, p.n % kWidth), 1, {}, lookahead);
    row += rows;
  }
}

// Down each panel in turn.
void MultiplyDown(const Product& p, Lookahead& lookahead) {
  const int64_t blocks = p.m / kRows - (p.m % kRows == 0 ? 0 : 1);
  const Advance down = {kRows * p.a.row_stride, 0, kRows * p.c.stride};
  for (int64_t panel = 0; panel * kWidth < p.n; ++panel) {
    const int64_t columns = std::min(kWidth, p.n - panel * kWidth);
    MultiplyBlocks(Part(p, 0, kRows, panel, columns), blocks, down, lookahead);
    MultiplyAcross(Part(p, blocks * kRows, p.m - blocks * kRows, panel, columns), lookahead);
  }
}

int64_t Steps(const Product& p) { return DivideUp(p.m, kRows) * DivideUp(p.n, kWidth) * p.k; }

// False if that would not pay.
HWY_NOINLINE bool MultiplySparse(const Product& p, Lookahead& lookahead) {
  SparseProduct sparse(p, kWidth);
  if (!sparse.Pays()) return false;
  sparse.Run(lookahead, Steps(p));
  return true;
}

void Multiply(const Product& p, Lookahead& lookahead) {
  lookahead.Pace(Steps(p));
  if (p.m < 2 * kRows) return MultiplyAcross(p, lookahead);
  const int64_t even = DivideUp(p.k, DivideUp(p.k, kDepth));
  const int64_t depth = p.a_has_zeros ? std::min(RoundUp(even, SparseProduct::kLayer), p.k) : even;
  const int64_t height = RoundUp(DivideUp(p.m, DivideUp(p.m * depth, kLeftFloats)), kRows);
  for (int64_t k = 0; k < p.k; k += depth) {
    Product layer = p;
    layer.k = std::min(depth, p.k - k);
    layer.a = p.a.From(0, k);
    layer.b.data += k * p.b.row_stride;
    layer.add = p.add || k > 0;
    if (k + depth < p.k) layer.finish = nullptr;
    for (int64_t row = 0; row < p.m; row += height) {
      const Product part = Part(layer, row, std::min(height, p.m - row), 0, p.n);
      if (SparseProduct::MaySuit(part) && MultiplySparse(part, lookahead)) continue;
      part.m < kRows ? MultiplyAcross(part, lookahead) : MultiplyDown(part, lookahead);
    }
  }
}

void PackPanels(Extent extent, Rows<const float> in, float* out, int64_t panel_stride) {
  ForEachBlock(extent, [&](int64_t first, auto count, auto lanes) BOXWRIGHT_INLINE {
    float* to = out + lanes.first / kWidth * panel_stride + lanes.first % kWidth;
    // Weights come from main memory, and the processor does not foresee the order of a block.
    const float* next = in[first + count] + lanes.first * count;
    for (int64_t row = 0; row < count; ++row) {
      __builtin_prefetch(next + row * kLanes);
      hn::StoreU(lanes.Load(in[first + row]), Floats(), to + (first + row) * kWidth);
    }
  });
}

void TransposeInto(Extent extent, Rows<const float> in, bool add, Rows<float> out) {
  ForEachVector(extent.channels, [&](auto across) BOXWRIGHT_INLINE {
    ForEachVector(extent.rows, [&](auto down) BOXWRIGHT_INLINE {
      Vector square[kLanes];
      BOXWRIGHT_UNROLL for (size_t i = 0; i < kLanes; ++i) {
        square[i] = i < down.count ? across.Load(in[down.first + i]) : Zero();
      }
      Transpose(square);
      BOXWRIGHT_UNROLL for (size_t i = 0; i < kLanes; ++i) {
        if (i >= across.count) break;
        add ? down.AddTo(square[i], out[across.first + i]) : down.Store(square[i], out[across.first + i]);
      }
    });
  });
}

}  // namespace

const ProductKernels* ProductTable() {
  static constexpr ProductKernels kTable = {kWidth, Multiply, PackPanels, TransposeInto};
  return &kTable;
}

}  // namespace boxwright::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace boxwright::cpu {

const ProductKernels& ProductKernels::Get() {
  HWY_EXPORT(ProductTable);
  return *HWY_DYNAMIC_DISPATCH(ProductTable)();
}

}  // namespace boxwright::cpu
#endif
