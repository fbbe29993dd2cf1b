// Products of pairs: how they are cut into strips, and the two kinds of engine that multiply a strip. The
// instructions themselves are template arguments, so that tests can run this code on any processor.
#if defined(BOXWRIGHT_CPU_KERNELS_PAIR_PRODUCTS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef BOXWRIGHT_CPU_KERNELS_PAIR_PRODUCTS_INL_H
#undef BOXWRIGHT_CPU_KERNELS_PAIR_PRODUCTS_INL_H
#else
#define BOXWRIGHT_CPU_KERNELS_PAIR_PRODUCTS_INL_H
#endif

#include <algorithm>

#include "cpu/kernels/pair_packing-inl.h"
#include "cpu/kernels/tile_config.h"

HWY_BEFORE_NAMESPACE();
namespace boxwright::cpu::HWY_NAMESPACE {

// A product whose operands are packed, and padded to whole tiles.
struct Strip {
  int64_t m = 0;
  int64_t n = 0;
  int64_t pairs = 0;
  Rows<const float> a;
  Panels b;
  Rows<float> c;
  bool add = false;

  Strip From(int64_t row, int64_t column) const {
    Panels right = b;
    right.data += column / kTileSide * b.panel_stride + column % kTileSide;
    return {m - row, n - column, pairs, a.From(row), right, c.From(row, column), add};
  }
};

// Calls body(lanes) for one vector, of which `count` or more lanes lie within the result.
template <typename Body>
HWY_INLINE void WithLanes(int64_t first, int64_t count, const Body& body) {
  if (count >= kLanes) return body(Lanes<true>{first, kLanes});
  body(Lanes<false>{first, static_cast<size_t>(count)});
}

// Stores or adds sums(row).
template <int kRows, typename Columns, typename Sums>
HWY_INLINE void StoreSums(const Strip& s, Columns lanes, const Sums& sums) {
  if (s.add) {
    BOXWRIGHT_UNROLL for (int r = 0; r < kRows; ++r) lanes.AddTo(sums(r), s.c[r]);
  } else {
    BOXWRIGHT_UNROLL for (int r = 0; r < kRows; ++r) lanes.Store(sums(r), s.c[r]);
  }
}

// Keeps a block of sums in vector registers. Isa multiplies a vector of pairs in kParts instructions:
// sums = Isa::MulAdd(Isa::Part(a, part), Isa::Part(b, part), sums).
template <typename InstructionsOfVectors>
class VectorEngine {
 public:
  using Isa = InstructionsOfVectors;
  static constexpr int64_t kStripRows = 48;
  static constexpr int64_t kDepth = 256;  // So much of a block's columns stays in the first cache.

  static int64_t LookaheadSteps(int64_t m, int64_t n, int64_t pairs) {
    return DivideUp(m, kHeight) * DivideUp(n, kCount * kLanes) * pairs * Isa::kParts;
  }

  void Multiply(const Strip& s, Lookahead& lookahead) const {
    for (int64_t column = 0; column < s.n; column += kCount * kLanes) {
      MultiplyDown<kHeight, kCount>(s.From(0, column), lookahead);
    }
  }

 private:
  // 12 of 16 registers, or 24 of 32.
  static constexpr int kHeight = 6;
  static constexpr int kCount = kLanes == 16 ? 4 : 2;

  // By the code that was compiled for the size.
  template <int kRows, int kVectors>
  static HWY_NOINLINE void MultiplyDown(Strip s, Lookahead& lookahead) {
    if constexpr (kVectors > 1) {
      if (s.n <= (kVectors - 1) * kLanes) return MultiplyDown<kRows, kVectors - 1>(s, lookahead);
    }
    for (; s.m >= kRows; s = s.From(kRows, 0)) {
      MultiplyBlock<kRows, kVectors>(s, lookahead.Take(s.pairs * Isa::kParts));
    }
    if constexpr (kRows > 1) {
      if (s.m > 0) MultiplyDown<kRows - 1, kVectors>(s, lookahead);
    }
  }

  template <int kRows, int kVectors>
  static HWY_INLINE void MultiplyBlock(const Strip& s, Lookahead::Walk walk) {
    Vector sums[kRows][kVectors];
    BOXWRIGHT_UNROLL for (int r = 0; r < kRows; ++r) {
      BOXWRIGHT_UNROLL for (int v = 0; v < kVectors; ++v) {
        sums[r][v] = Zero();
        if (v * kLanes % kLineFloats == 0) __builtin_prefetch(s.c[r] + v * kLanes);
      }
    }
    BOXWRIGHT_UNROLL for (int part = 0; part < Isa::kParts; ++part) {
      const float* a = s.a.data + part * PaddedPairs(2 * s.pairs);
      const float* b = s.b.data;
      int64_t steps = s.pairs;
      do {
        walk.Step();
        Vector right[kVectors];
        BOXWRIGHT_UNROLL for (int v = 0; v < kVectors; ++v) {
          const float* pairs = b + v * kLanes / kTileSide * s.b.panel_stride + v * kLanes % kTileSide;
          right[v] = Isa::Part(hn::LoadU(Floats(), pairs), part);
        }
        BOXWRIGHT_UNROLL for (int r = 0; r < kRows; ++r) {
          const Vector left = All(a[r * s.a.stride]);
          BOXWRIGHT_UNROLL for (int v = 0; v < kVectors; ++v) sums[r][v] =
              Isa::MulAdd(left, right[v], sums[r][v]);
        }
        ++a;
        b += kTileSide;
      } while (--steps != 0);
    }
    BOXWRIGHT_UNROLL for (int v = 0; v < kVectors; ++v) {
      WithLanes(v * kLanes, v + 1 < kVectors ? kLanes : s.n - v * kLanes, [&](auto lanes) BOXWRIGHT_INLINE {
        StoreSums<kRows>(s, lanes, [&](int r) BOXWRIGHT_INLINE { return sums[r][v]; });
      });
    }
  }
};

// Keeps two by two tiles of sums, which leaves two tiles for each operand. Isa only packs.
template <typename InstructionsOfVectors, typename Tiles>
class TileEngine {
 public:
  using Isa = InstructionsOfVectors;
  static constexpr int64_t kStripRows = 2 * kTileSide;
  static constexpr int64_t kDepth = 512;  // So much of a strip of `a` stays in the first cache.

  // A thread has its tiles for one product, so the system need not save them while it does other work.
  TileEngine() { Tiles::Configure(kWholeTiles); }
  ~TileEngine() { Tiles::Release(); }
  TileEngine(const TileEngine&) = delete;
  TileEngine& operator=(const TileEngine&) = delete;

  static int64_t LookaheadSteps(int64_t m, int64_t n, int64_t pairs) {
    return DivideUp(m, kStripRows) * DivideUp(n, 2 * kTileSide) * DivideUp(pairs, kTileSide) * kFetchSteps +
           DivideUp(m, kTileSide) * DivideUp(n, kTileSide) * 2 * kFetchSteps;
  }

  void Multiply(const Strip& s, Lookahead& lookahead) const {
    s.m > kTileSide ? MultiplyAcross<2>(s, lookahead) : MultiplyAcross<1>(s, lookahead);
  }

 private:
  // Tiles 0 to 3 are the sums, row by row.
  static constexpr int kLeft = 4;
  static constexpr int kRight = 6;
  // More cache lines than memory gives in the time of four tiles' products. Storing a tile fetches twice, so
  // that a shallow product's result is fetched as fast as it is written.
  static constexpr int64_t kFetchSteps = 8;

  static HWY_INLINE void Fetch(Lookahead& lookahead) {
    Lookahead::Walk walk = lookahead.Take(kFetchSteps);
    BOXWRIGHT_UNROLL for (int i = 0; i < kFetchSteps; ++i) walk.Step();
  }

  template <int kRows>
  static HWY_NOINLINE void MultiplyAcross(Strip s, Lookahead& lookahead) {
    for (; s.n > kTileSide; s = s.From(0, 2 * kTileSide)) MultiplyBlock<kRows, 2>(s, lookahead);
    if (s.n > 0) MultiplyBlock<kRows, 1>(s, lookahead);
  }

  // Calls visit(tile of sums, the product from its corner on).
  template <int kRows, int kColumns, int kTile = 0, typename Visit>
  static HWY_INLINE void ForEachTile(const Strip& s, const Visit& visit) {
    if constexpr (kTile / 2 < kRows && kTile % 2 < kColumns) {
      visit(std::integral_constant<int, kTile>(), s.From(kTile / 2 * kTileSide, kTile % 2 * kTileSide));
    }
    if constexpr (kTile + 1 < kLeft) ForEachTile<kRows, kColumns, kTile + 1>(s, visit);
  }

  static bool FillsTile(const Strip& s) { return s.m >= kTileSide && s.n >= kTileSide; }

  template <int kRows, int kColumns>
  static HWY_INLINE void MultiplyBlock(const Strip& s, Lookahead& lookahead) {
    ForEachTile<kRows, kColumns>(s, [](auto tile, const Strip& part) BOXWRIGHT_INLINE {
      part.add&& FillsTile(part) ? Tiles::template Load<tile()>(part.c) : Tiles::template Clear<tile()>();
    });
    for (int64_t pair = 0; pair < s.pairs; pair += kTileSide) {
      // A tile cannot be loaded while a product reads it, so each is loaded just before its first use.
      ForEachTile<kRows, kColumns>(s, [&](auto tile, const Strip& part) BOXWRIGHT_INLINE {
        constexpr int kRow = tile() / 2;
        constexpr int kColumn = tile() % 2;
        if constexpr (kColumn == 0) Tiles::template Load<kLeft + kRow>(part.a.From(0, pair));
        if constexpr (kRow == 0) {
          Tiles::template Stream<kRight + kColumn>({part.b.data + pair * kTileSide, kTileSide});
        }
        Tiles::template MulAdd<tile(), kLeft + kRow, kRight + kColumn>();
      });
      Fetch(lookahead);
    }
    ForEachTile<kRows, kColumns>(s, [&](auto tile, const Strip& part) BOXWRIGHT_INLINE {
      Fetch(lookahead);
      Fetch(lookahead);
      if (FillsTile(part)) return Tiles::template Store<tile()>(part.c);
      alignas(kTileRowBytes) float sums[kTileSide * kTileSide];
      Tiles::template Store<tile()>({sums, kTileSide});
      StoreEdge({sums, kTileSide}, part);
    });
  }

  static HWY_NOINLINE void StoreEdge(Rows<const float> sums, const Strip s) {
    ForEachRow({std::min(s.m, kTileSide), std::min(s.n, kTileSide)},
               [&](int64_t row, auto lanes) BOXWRIGHT_INLINE {
                 const Vector value = hn::Load(Floats(), sums[row] + lanes.first);
                 s.add ? lanes.AddTo(value, s.c[row]) : lanes.Store(value, s.c[row]);
               });
  }
};

// Each row holds all its first parts, and then any second parts.
template <typename Isa>
void PackLeft(Elements a, Extent extent, Rows<float> to) {
  const int64_t pairs = PaddedPairs(extent.channels);
  Pack<Isa, Way::kAlongLines>(a, extent, {RoundUp(extent.rows, kTileSide), pairs},
                              [=](int64_t row, int64_t pair, Vector vector) BOXWRIGHT_INLINE {
                                for (int part = 0; part < Isa::kParts; ++part) {
                                  hn::Store(Isa::Part(vector, part), Floats(), to[row] + part * pairs + pair);
                                }
                              });
}

// One layer of the depth. A block of `b` stays in the second cache while strips of `a` pass it.
template <typename Engine>
void MultiplyLayer(const Engine& engine, const Product& p, Lookahead& lookahead) {
  using Isa = typename Engine::Isa;
  constexpr int64_t kLeftFloats = 18432;
  constexpr int64_t kRightFloats = 16384;
  constexpr int64_t kCachedFloats = 131072;
  constexpr int64_t kColumnUnit = 4 * kTileSide;  // Whole blocks, for any engine.
  static_assert(Engine::kStripRows * (Engine::kDepth / 2 * Isa::kParts + kLineFloats) <= kLeftFloats);
  alignas(kTileRowBytes) float left[kLeftFloats];
  alignas(kTileRowBytes) float right[kRightFloats];

  const int64_t pairs = PaddedPairs(p.k);
  const int64_t stride = pairs * Isa::kParts | kLineFloats;  // An odd number of cache lines.
  const int64_t width = (p.b.paired ? kCachedFloats : kRightFloats) / pairs / kColumnUnit * kColumnUnit;
  // Packing costs as much as AMX's multiplying, so strips that will be needed again are kept if they fit.
  const bool keeps_strips = p.n > width && RoundUp(p.m, kTileSide) * stride <= kLeftFloats;
  for (int64_t column = 0; column < p.n; column += width) {
    const int64_t columns = std::min(width, p.n - column);
    Panels b = p.b;
    if (b.paired) {
      b.data += column / kTileSide * b.panel_stride;
    } else {
      const PairedMatrix block = {right, p.k};
      SetPairs<Isa>(block, {0, p.k}, {0, columns}, {b.data + column, b.row_stride});
      b = block.From(0);
    }
    for (int64_t row = 0; row < p.m; row += Engine::kStripRows) {
      const int64_t rows = std::min(Engine::kStripRows, p.m - row);
      const Rows<float> a = {left + (keeps_strips ? row * stride : 0), stride};
      if (!keeps_strips || column == 0) PackLeft<Isa>(p.a.From(row), {rows, p.k}, a);
      engine.Multiply({rows, columns, DivideUp(p.k, 2), a, b, p.c.From(row, column), p.add}, lookahead);
    }
  }
}

template <typename Engine>
void MultiplyPairs(const Product& p, Lookahead& lookahead) {
  // Deeper, a block of `b` that is packed here would have too few columns to repay the packing of `a`.
  constexpr int64_t kUnpairedDepth = 256;
  const int64_t layers = DivideUp(p.k, p.b.paired ? Engine::kDepth : kUnpairedDepth);
  const int64_t depth = 2 * PaddedPairs(DivideUp(p.k, layers));
  lookahead.Pace(layers * Engine::LookaheadSteps(p.m, p.n, DivideUp(p.k, 2 * layers)));
  const Engine engine;
  for (int64_t k = 0; k < p.k; k += depth) {
    Product layer = p;
    layer.k = std::min(depth, p.k - k);
    layer.a = p.a.From(0, k);
    layer.b.data += (p.b.paired ? k / 2 : k) * p.b.row_stride;
    layer.add = p.add || k > 0;
    MultiplyLayer(engine, layer, lookahead);
  }
}

template <typename Engine>
inline constexpr PairKernels kPairKernels = {SetPairs<typename Engine::Isa>, MultiplyPairs<Engine>};

}  // namespace boxwright::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
