#include "cpu/kernels/depthwise_kernels.h"

#include <algorithm>

#include "base/arithmetic.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/depthwise_kernels.cc"
#include <hwy/foreach_target.h>

#include "cpu/kernels/epilogue-inl.h"

HWY_BEFORE_NAMESPACE();
namespace boxwright::cpu::HWY_NAMESPACE {
namespace {

constexpr int kSide = 3;

template <int kStride, typename Lanes, typename T>
HWY_NOINLINE void ForwardSegment(const ThreeLines<T>& in, int64_t channels, Range pixels, Lanes lanes,
                                 Lookahead::Walk walk, Rows<const float> weights, Rows<float> out) {
  const Activator activate(in.affine, lanes);
  const T* lines[kSide];
  Vector weight[kSide][kSide];
  BOXWRIGHT_UNROLL for (int y = 0; y < kSide; ++y) {
    // The middle line is always in the image, and stands in for others with weights of zero.
    lines[y] = in.raw[in.raw[y] == nullptr ? 1 : y];
    BOXWRIGHT_UNROLL for (int x = 0; x < kSide; ++x) {
      weight[y][x] = in.raw[y] == nullptr ? Zero() : lanes.Load(weights[y * kSide + x]);
    }
  }
  // A column is loaded once, for all the outputs whose windows are open. sums[0] is the next to be done.
  constexpr int kOpen = (kSide + kStride - 1) / kStride;
  Vector sums[kOpen] = {};
  const int64_t width = in.width;
  int64_t column = (pixels.begin - kOpen) * kStride + kSide - in.before;
  const auto advance = [&]() BOXWRIGHT_INLINE {
    BOXWRIGHT_UNROLL for (int i = 0; i < kOpen; ++i) sums[i] = i + 1 < kOpen ? sums[i + 1] : Zero();
    BOXWRIGHT_UNROLL for (int x = kSide - kStride; x < kSide; ++x, ++column) {
      if (HWY_UNLIKELY(column < 0 || column >= width)) continue;
      BOXWRIGHT_UNROLL for (int y = 0; y < kSide; ++y) {
        const Vector value = activate(lanes.Load(lines[y] + column * channels));
        BOXWRIGHT_UNROLL for (int i = 0; i * kStride <= x; ++i) {
          sums[i] = hn::MulAdd(weight[y][x - i * kStride], value, sums[i]);
        }
      }
    }
  };
  BOXWRIGHT_UNROLL for (int i = 1; i < kOpen; ++i) advance();
  for (int64_t pixel = pixels.begin; pixel < pixels.end; ++pixel) {
    BOXWRIGHT_UNROLL for (int i = 0; i < kStride * kStride * kLanes / 8; ++i) walk.Step();
    advance();
    lanes.Store(sums[0], out[pixel]);
  }
}

template <typename T>
void Forward(Extent extent, const ThreeLines<T>& in, Rows<const float> weights, Rows<float> out,
             Lookahead& lookahead) {
  const int64_t steps = in.stride * in.stride * kLanes / 8;
  lookahead.Pace(steps * extent.rows * DivideUp(extent.channels, kLanes));
  ForEachSegment(extent, in.stride, [&](Range pixels, auto lanes) BOXWRIGHT_INLINE {
    const Lookahead::Walk walk = lookahead.Take(steps * pixels.size());
    in.stride == 1 ? ForwardSegment<1>(in, extent.channels, pixels, lanes, walk, weights, out)
                   : ForwardSegment<2>(in, extent.channels, pixels, lanes, walk, weights, out);
  });
}

// Some of a window's taps, whose gradients all fit the registers.
template <typename T>
struct TapGroup {
  GradientTaps window;  // From the group's first tap.
  int64_t lines;
  int64_t columns;
  Rows<const float> weights;
  Rows<float> weights_gradient;
  const DepositTarget<T>& target;
  Rows<float> carry;
  bool follows;  // `carry` holds the sum of the groups before it.
  bool deposits;

  const Tap& at(int line, int column) const { return window.taps[line * window.columns + column]; }
};

// An input pixel is met with its value, its gradient and those of an output.
constexpr int kBackwardSteps = kLanes == 16 ? 4 : 2;

template <int kLines = kSide, int kColumns = kSide, typename Lanes, typename T>
HWY_NOINLINE void BackwardSegment(const TapGroup<T>& group, Range pixels, Lanes lanes, Lookahead::Walk walk) {
  if constexpr (kLines > 1) {
    if (group.lines < kLines) return BackwardSegment<kLines - 1, kColumns>(group, pixels, lanes, walk);
  }
  if constexpr (kColumns > 1) {
    if (group.columns < kColumns) return BackwardSegment<kLines, kColumns - 1>(group, pixels, lanes, walk);
  }
  Depositor depositor(group.target, lanes);
  const int64_t stride = group.at(0, 0).values.stride;
  const int64_t across = group.at(0, std::min(1, kColumns - 1)).values.data - group.at(0, 0).values.data;
  const float* lines[kLines];
  Vector weight[kLines][kColumns];
  Vector sums[kLines][kColumns] = {};
  BOXWRIGHT_UNROLL for (int y = 0; y < kLines; ++y) {
    lines[y] = group.at(y, 0).values[pixels.begin];
    BOXWRIGHT_UNROLL for (int x = 0; x < kColumns; ++x) {
      weight[y][x] = lanes.Load(group.weights[group.at(y, x).index]);
    }
  }
  const auto sweep = [&](bool follows, bool deposits) BOXWRIGHT_INLINE {
    for (int64_t pixel = pixels.begin; pixel < pixels.end; ++pixel) {
      BOXWRIGHT_UNROLL for (int i = 0; i < kBackwardSteps; ++i) walk.Step();
      const Vector raw = depositor.Raw(pixel);
      const Vector value = depositor.activate(raw);
      Vector sum = follows ? lanes.Load(group.carry[pixel]) : Zero();
      BOXWRIGHT_UNROLL for (int y = 0; y < kLines; ++y) {
        BOXWRIGHT_UNROLL for (int x = 0; x < kColumns; ++x) {
          const Vector gradient = lanes.Load(lines[y] + x * across);
          sums[y][x] = hn::MulAdd(value, gradient, sums[y][x]);
          sum = hn::MulAdd(weight[y][x], gradient, sum);
        }
        lines[y] += stride;
      }
      deposits ? depositor.Take(pixel, raw, sum) : lanes.Store(sum, group.carry[pixel]);
    }
  };
  !group.follows && group.deposits ? sweep(false, true) : sweep(group.follows, group.deposits);
  if (group.deposits) depositor.Close();
  BOXWRIGHT_UNROLL for (int y = 0; y < kLines; ++y) {
    BOXWRIGHT_UNROLL for (int x = 0; x < kColumns; ++x) {
      lanes.AddTo(sums[y][x], group.weights_gradient[group.at(y, x).index]);
    }
  }
}

template <typename T>
void Backward(Extent extent, GradientTaps window, Rows<const float> weights, Rows<float> weights_gradient,
              const DepositTarget<T>& target, Rows<float> carry, Lookahead& lookahead) {
  const int64_t lines = std::ssize(window.taps) / window.columns;
  lookahead.Pace(kBackwardSteps * extent.rows * DivideUp(extent.channels, kLanes));
  for (int64_t y = 0; y < lines; y += kSide) {
    for (int64_t x = 0; x < window.columns; x += kSide) {
      const bool last = y + kSide >= lines && x + kSide >= window.columns;
      const TapGroup<T> group = {{window.taps.subspan(y * window.columns + x), window.columns},
                                 lines - y,
                                 window.columns - x,
                                 weights,
                                 weights_gradient,
                                 target,
                                 carry,
                                 x + y > 0,
                                 last && target.gradient.data != nullptr};
      ForEachSegment(extent, 1, [&](Range pixels, auto lanes) BOXWRIGHT_INLINE {
        BackwardSegment(group, pixels, lanes, lookahead.Take(kBackwardSteps * pixels.size()));
      });
    }
  }
}

}  // namespace

template <typename T>
const DepthwiseKernels<T>* DepthwiseTable() {
  static constexpr DepthwiseKernels<T> kTable = {Forward<T>, Backward<T>};
  return &kTable;
}

}  // namespace boxwright::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace boxwright::cpu {

template <typename T>
const DepthwiseKernels<T>& DepthwiseKernels<T>::Get() {
  HWY_EXPORT_T(Tables, DepthwiseTable<T>);
  return *HWY_DYNAMIC_DISPATCH_T(Tables)();
}

template struct DepthwiseKernels<float>;
template struct DepthwiseKernels<Bfloat16>;

}  // namespace boxwright::cpu
#endif
