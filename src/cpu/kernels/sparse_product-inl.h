// A product that skips the zeros of its left side, of which a ReLU leaves about half. One row of the result
// stays in registers, and each value that is left adds a row of `b` to it, from the first cache.
#if defined(BOXWRIGHT_CPU_KERNELS_SPARSE_PRODUCT_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef BOXWRIGHT_CPU_KERNELS_SPARSE_PRODUCT_INL_H
#undef BOXWRIGHT_CPU_KERNELS_SPARSE_PRODUCT_INL_H
#else
#define BOXWRIGHT_CPU_KERNELS_SPARSE_PRODUCT_INL_H
#endif

#include <algorithm>
#include <array>

#include "base/arithmetic.h"
#include "cpu/kernels/epilogue-inl.h"
#include "cpu/kernels/product_kernels.h"

HWY_BEFORE_NAMESPACE();
namespace boxwright::cpu::HWY_NAMESPACE {

class SparseProduct {
 public:
  // `p.a` is cut into layers of columns, each with a bit for every value that is not zero.
  static constexpr int64_t kLayer = 64;
  static constexpr int64_t kMostMasks = 2048;

  static bool MaySuit(const Product& p) {
    return p.a_has_zeros && p.n > 4 * kLanes && p.k >= kLayer / 2 && p.m >= kLayer / 2 &&
           RoundUp(p.m, kLanes) * DivideUp(p.k, kLayer) <= kMostMasks;
  }

  SparseProduct(const Product& p, int64_t panel_width)
      : p_(p),
        panel_width_(panel_width),
        depth_(RoundUp(DivideUp(p.k, DivideUp(p.k, kLayer)), kLanes)),
        vectors_(DivideUp(p.n, kLanes)),
        strips_(DivideUp(vectors_, kMostVectors)) {
    for (int64_t first = 0; first < p.k; first += depth_) {
      const int64_t depth = std::min(depth_, p.k - first);
      p.a.column_stride == 1 ? MarkAlong(p.a.From(0, first), depth, Masks(first))
                             : MarkAcross(p.a.From(0, first), depth, Masks(first));
      for (int64_t row = 0; row < p.m; ++row) values_ += hwy::PopCount(Masks(first)[row]);
    }
  }

  // By the loads of this kernel against the multiplications of the dense one.
  bool Pays() const {
    const double loads = std::max<double>(vectors_ + strips_, kLatency * strips_) * kCostOfLoad;
    const double around = kCostOfRow * DivideUp(p_.k, depth_) * vectors_;
    return loads * values_ + around * p_.m + kCostOfCopy * p_.k * vectors_ < 1.0 * p_.m * p_.k * vectors_;
  }

  // `steps` of the lookahead are taken in all.
  void Run(Lookahead& lookahead, int64_t steps) {
    const int64_t steps_a_row = DivideUp(steps, strips_ * DivideUp(p_.k, depth_) * p_.m);
    for (int64_t strip = 0; strip < strips_; ++strip) {
      const Range vectors = EvenPart(vectors_, strips_, strip);
      for (int64_t first = 0; first < p_.k; first += depth_) Strip(vectors, first, lookahead, steps_a_row);
    }
  }

 private:
  // A layer of `b` this wide fills three quarters of the first cache.
  static constexpr int kMostVectors = kLanes == 16 ? 8 : 12;
  // In multiplications of a vector. Loads of 16 lanes are unmeasured, and so taken to be dear.
  static constexpr double kLatency = 8;
  static constexpr double kCostOfLoad = kLanes == 16 ? 1.5 : 1.05;
  static constexpr double kCostOfRow = 8;
  static constexpr double kCostOfCopy = 3;

  uint64_t* Masks(int64_t first) { return &masks_[first / depth_ * RoundUp(p_.m, kLanes)]; }

  // A NaN counts as a value, to be noticed in the loss.
  void MarkAlong(Elements a, int64_t depth, uint64_t* masks) const {
    for (int64_t row = 0; row < p_.m; ++row) {
      uint64_t mask = 0;
      ForEachVector(depth, [&](auto lanes) BOXWRIGHT_INLINE {
        const auto zeros = hn::Eq(lanes.Load(a.From(row).data), Zero());
        mask |= (hn::BitsFromMask(Floats(), zeros) ^ ((1U << kLanes) - 1)) << lanes.first;
      });
      masks[row] = mask;
    }
  }

  void MarkAcross(Elements a, int64_t depth, uint64_t* masks) const {
    const hn::RebindToUnsigned<Floats> words;
    ForEachVector(p_.m, [&](auto lanes) BOXWRIGHT_INLINE {
      const auto half = [&](int64_t first) BOXWRIGHT_INLINE {
        auto bits = hn::Zero(words);
        for (int64_t k = std::min(depth, first + 32) - 1; k >= first; --k) {
          const auto zeros = hn::RebindMask(words, hn::Eq(lanes.Load(a.From(0, k).data), Zero()));
          bits = hn::Add(hn::Add(bits, bits), hn::IfThenZeroElse(zeros, hn::Set(words, 1)));
        }
        return bits;
      };
      hn::StoreInterleaved2(half(0), half(32), words, reinterpret_cast<uint32_t*>(masks + lanes.first));
    });
  }

  template <int kCount = kMostVectors>
  HWY_NOINLINE void Strip(Range vectors, int64_t first, Lookahead& lookahead, int64_t steps_a_row) {
    if constexpr (kCount > 4) {
      if (vectors.size() < kCount) return Strip<kCount - 1>(vectors, first, lookahead, steps_a_row);
    }
    CopyRight<kCount>(vectors.begin * kLanes, first);
    const int64_t last = std::min(kLanes, p_.n - (vectors.end - 1) * kLanes);
    const Elements a = p_.a.From(0, first);
    const Rows<float> c = p_.c.From(0, vectors.begin * kLanes);
    const bool add = p_.add || first > 0;
    const Affine* finish = first + depth_ < p_.k ? nullptr : p_.finish;
    const int64_t first_channel = p_.first_channel + vectors.begin * kLanes;
    const uint64_t* masks = Masks(first);
    const auto add_rows = [&, rows = p_.m](auto last_lanes) BOXWRIGHT_INLINE {
      for (int64_t row = 0; row < rows; ++row) {
        lookahead.Fetch(steps_a_row);
        if (add && masks[row] == 0 && finish == nullptr) continue;
        if (a.column_stride == 1) Prefetch<kLayer>(Hidden(a.From(row + 1).data));
        Prefetch<kCount * kLanes + 1>(Hidden(c[row + 1]));
        AddRow<kCount>(masks[row], a.From(row), add, last_lanes, finish, first_channel, Hidden(c[row]));
      }
    };
    constexpr int64_t kLastColumn = (kCount - 1) * kLanes;
    last == kLanes ? add_rows(Lanes<true>{kLastColumn, kLanes})
                   : add_rows(Lanes<false>{kLastColumn, static_cast<size_t>(last)});
  }

  // Else GCC keeps a pointer of its own for each vector of a row, and runs out of registers.
  template <typename T>
  static HWY_INLINE T* Hidden(T* pointer) {
    asm("" : "+r"(pointer));
    return pointer;
  }

  template <int kFloats>
  static HWY_INLINE void Prefetch(const float* first) {
    BOXWRIGHT_UNROLL for (int i = 0; i < kFloats; i += kLineFloats) __builtin_prefetch(first + i);
  }

  template <int kCount>
  HWY_INLINE void CopyRight(int64_t first_column, int64_t first_row) {
    int64_t offsets[kCount];
    for (int v = 0; v < kCount; ++v) {
      const int64_t column = first_column + v * kLanes;
      offsets[v] = column / panel_width_ * p_.b.panel_stride + column % panel_width_;
    }
    const Rows<const float> from = Rows<const float>{p_.b.data, p_.b.row_stride}.From(first_row);
    for (int64_t k = 0, depth = std::min(depth_, p_.k - first_row); k < depth; ++k) {
      const float* row = Hidden(from[k]);
      BOXWRIGHT_UNROLL for (int v = 0; v < kCount; ++v) {
        hn::Store(hn::LoadU(Floats(), row + offsets[v]), Floats(), &right_[(k * kCount + v) * kLanes]);
      }
    }
  }

  template <int kCount, typename Last>
  HWY_INLINE void AddRow(uint64_t mask, Elements a, bool add, Last last, const Affine* finish,
                         int64_t first_channel, float* out) const {
    Vector sums[kCount];
    BOXWRIGHT_UNROLL for (int v = 0; v < kCount; ++v) {
      sums[v] = !add ? Zero() : v + 1 < kCount ? hn::LoadU(Floats(), out + v * kLanes) : last.Load(out);
    }
    for (; mask != 0; mask &= mask - 1) {
      const size_t k = hwy::Num0BitsBelowLS1Bit_Nonzero64(mask);
      const Vector left = All(a.data[k * a.column_stride]);
      const float* right = &right_[k * kCount * kLanes];
      BOXWRIGHT_UNROLL for (int v = 0; v < kCount; ++v) {
        sums[v] = hn::MulAdd(left, hn::Load(Floats(), right + v * kLanes), sums[v]);
      }
    }
    if (finish != nullptr) {
      BOXWRIGHT_UNROLL for (int v = 0; v + 1 < kCount; ++v) {
        sums[v] = Activator(*finish, Lanes<true>{v * kLanes, kLanes}, first_channel)(sums[v]);
      }
      sums[kCount - 1] = Activator(*finish, last, first_channel)(sums[kCount - 1]);
    }
    BOXWRIGHT_UNROLL for (int v = 0; v + 1 < kCount; ++v) hn::StoreU(sums[v], Floats(), out + v * kLanes);
    last.Store(sums[kCount - 1], out);
  }

  Product p_;
  int64_t panel_width_;
  int64_t depth_;
  int64_t vectors_;
  int64_t strips_;
  int64_t values_ = 0;
  std::array<uint64_t, kMostMasks> masks_;
  alignas(64) std::array<float, kLayer * kMostVectors * kLanes> right_;
};

}  // namespace boxwright::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
