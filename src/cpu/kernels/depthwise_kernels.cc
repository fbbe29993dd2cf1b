#include "cpu/kernels/depthwise_kernels.h"

#include <algorithm>
#include <utility>

#include "base/arithmetic.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/depthwise_kernels.cc"
#include <hwy/foreach_target.h>

#include "cpu/kernels/epilogue-inl.h"

HWY_BEFORE_NAMESPACE();
namespace boxwright::cpu::HWY_NAMESPACE {
namespace {

constexpr int kSide = 3;
// Of the lookahead, for each vector of a loop: enough to fetch two vectors.
constexpr int kSteps = kLanes == 16 ? 2 : 1;

template <int kStride, bool kOfInput, typename Lanes, typename T>
HWY_NOINLINE void ForwardSegment(const ThreeLines<T>& in, Range pixels, Lanes lanes, Lookahead::Walk walk,
                                 Rows<const float> weights, Rows<float> out) {
  const Affine* affine = kOfInput ? in.of_input : in.of_output;
  const Activator activate = affine != nullptr ? Activator(*affine, lanes) : Activator();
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
  const int64_t pixel_stride = in.pixel_stride;
  int64_t column = (pixels.begin - kOpen) * kStride + kSide - in.before;
  const auto advance = [&]() BOXWRIGHT_INLINE {
    BOXWRIGHT_UNROLL for (int i = 0; i < kOpen; ++i) sums[i] = i + 1 < kOpen ? sums[i + 1] : Zero();
    BOXWRIGHT_UNROLL for (int x = kSide - kStride; x < kSide; ++x, ++column) {
      if (HWY_UNLIKELY(column < 0 || column >= width)) continue;
      BOXWRIGHT_UNROLL for (int y = 0; y < kSide; ++y) {
        const Vector stored = lanes.Load(lines[y] + column * pixel_stride);
        const Vector value = kOfInput ? activate(stored) : stored;
        BOXWRIGHT_UNROLL for (int i = 0; i * kStride <= x; ++i) {
          sums[i] = hn::MulAdd(weight[y][x - i * kStride], value, sums[i]);
        }
      }
    }
  };
  BOXWRIGHT_UNROLL for (int i = 1; i < kOpen; ++i) advance();
  for (int64_t pixel = pixels.begin; pixel < pixels.end; ++pixel) {
    BOXWRIGHT_UNROLL for (int i = 0; i < kStride * kStride * kSteps; ++i) walk.Step();
    __builtin_prefetch(out[pixel] + lanes.first + kLineFloats, 1);
    advance();
    lanes.Store(kOfInput ? sums[0] : activate(sums[0]), out[pixel]);
  }
}

template <typename T>
void Forward(Extent extent, const ThreeLines<T>& in, Rows<const float> weights, Rows<float> out,
             Lookahead& lookahead) {
  const int64_t steps = in.stride * in.stride * kSteps;
  lookahead.Pace(steps * extent.rows * DivideUp(extent.channels, kLanes));
  ForEachSegment(extent, in.stride, [&](Range pixels, auto lanes) BOXWRIGHT_INLINE {
    const Lookahead::Walk walk = lookahead.Take(steps * pixels.size());
    using Lanes = decltype(lanes);
    constexpr std::array kSegments = {ForwardSegment<1, false, Lanes, T>, ForwardSegment<1, true, Lanes, T>,
                                      ForwardSegment<2, false, Lanes, T>, ForwardSegment<2, true, Lanes, T>};
    kSegments[2 * (in.stride - 1) + (in.of_input != nullptr)](in, pixels, lanes, walk, weights, out);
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
  Rows<float> carry;  // Where the input's gradient is added up, unless the group is alone.
  bool is_alone;

  const Tap& at(int line, int column) const { return window.taps[line * window.columns + column]; }
};

// In each line, a tap sees what the tap before it sees a pixel later, so a value is loaded once for them all.
template <int kLines, typename Lanes>
class Columns {
 public:
  template <typename T>
  HWY_INLINE Columns(const TapGroup<T>& group, int64_t first, Lanes lanes)
      : lanes_(lanes), stride_(group.at(0, 0).values.stride) {
    BOXWRIGHT_UNROLL for (int y = 0; y < kLines; ++y) lines_[y] = group.at(y, 0).values[first];
  }

  HWY_INLINE Vector Next(int line) {
    return lanes_.Load(std::exchange(lines_[line], lines_[line] + stride_));
  }

 private:
  Lanes lanes_;
  int64_t stride_;
  const float* lines_[kLines];
};

template <int kLines, int kColumns, typename Lanes, typename T>
HWY_INLINE void AddToWeights(const TapGroup<T>& group, Range pixels, Lanes lanes, Lookahead::Walk& walk) {
  const Activator activate(group.target.affine, lanes);
  const Rows<const T> raw = group.target.raw;
  const Rows<T> stored = group.target.gradient;
  Columns<kLines, Lanes> columns(group, pixels.begin, lanes);
  Vector sums[kLines][kColumns] = {};
  Vector inputs[kColumns] = {};  // inputs[x] is the pixel whose column x is being read.
  const auto read_column = [&](Vector newest) BOXWRIGHT_INLINE {
    BOXWRIGHT_UNROLL for (int x = kColumns - 1; x >= 0; --x) inputs[x] = x > 0 ? inputs[x - 1] : newest;
    BOXWRIGHT_UNROLL for (int y = 0; y < kLines; ++y) {
      const Vector gradient = columns.Next(y);
      BOXWRIGHT_UNROLL for (int x = 0; x < kColumns; ++x) sums[y][x] =
          hn::MulAdd(inputs[x], gradient, sums[y][x]);
    }
  };
  for (int64_t pixel = pixels.begin; pixel < pixels.end; ++pixel) {
    BOXWRIGHT_UNROLL for (int i = 0; i < kSteps; ++i) walk.Step();
    // Stores that miss the first cache wait in line, so ask for those of the next loop.
    __builtin_prefetch(stored[pixel] + lanes.first, 1);
    read_column(activate(lanes.Load(raw[pixel])));
  }
  BOXWRIGHT_UNROLL for (int x = 1; x < kColumns; ++x) read_column(Zero());
  BOXWRIGHT_UNROLL for (int y = 0; y < kLines; ++y) {
    BOXWRIGHT_UNROLL for (int x = 0; x < kColumns; ++x) {
      lanes.AddTo(sums[y][x], group.weights_gradient[group.at(y, x).index]);
    }
  }
}

// Calls take(pixel, its gradient from these taps).
template <int kLines, int kColumns, typename Lanes, typename T, typename Take>
HWY_INLINE void SumTaps(const TapGroup<T>& group, Range pixels, Lanes lanes, Lookahead::Walk& walk,
                        const Take& take) {
  Columns<kLines, Lanes> columns(group, pixels.begin, lanes);
  Vector weight[kLines][kColumns];
  BOXWRIGHT_UNROLL for (int y = 0; y < kLines; ++y) {
    BOXWRIGHT_UNROLL for (int x = 0; x < kColumns; ++x) {
      weight[y][x] = lanes.Load(group.weights[group.at(y, x).index]);
    }
  }
  Vector sums[kColumns] = {};  // sums[x] is for the pixel whose column x is being read.
  const auto read_column = [&]() BOXWRIGHT_INLINE {
    BOXWRIGHT_UNROLL for (int x = kColumns - 1; x > 0; --x) sums[x] = sums[x - 1];
    BOXWRIGHT_UNROLL for (int y = 0; y < kLines; ++y) {
      const Vector value = columns.Next(y);
      BOXWRIGHT_UNROLL for (int x = 0; x < kColumns; ++x) {
        sums[x] = x + y == 0 ? hn::Mul(weight[y][x], value) : hn::MulAdd(weight[y][x], value, sums[x]);
      }
    }
  };
  BOXWRIGHT_UNROLL for (int x = 1; x < kColumns; ++x) read_column();
  for (int64_t pixel = pixels.begin; pixel < pixels.end; ++pixel) {
    BOXWRIGHT_UNROLL for (int i = 0; i < kSteps; ++i) walk.Step();
    read_column();
    take(pixel, sums[kColumns - 1]);
  }
}

template <int kLines = kSide, int kColumns = kSide, typename Lanes, typename T>
HWY_NOINLINE void BackwardSegment(const TapGroup<T>& group, Range pixels, Lanes lanes, Lookahead::Walk walk) {
  if constexpr (kLines > 1) {
    if (group.lines < kLines) return BackwardSegment<kLines - 1, kColumns>(group, pixels, lanes, walk);
  }
  if constexpr (kColumns > 1) {
    if (group.columns < kColumns) return BackwardSegment<kLines, kColumns - 1>(group, pixels, lanes, walk);
  }
  AddToWeights<kLines, kColumns>(group, pixels, lanes, walk);
  if (group.target.gradient.data == nullptr) return;
  if (group.is_alone) {
    Depositor depositor(group.target, lanes);
    SumTaps<kLines, kColumns>(group, pixels, lanes, walk, [&](int64_t pixel, Vector sum) BOXWRIGHT_INLINE {
      depositor.Take(pixel, depositor.Raw(pixel), sum);
    });
    depositor.Close();
  } else {
    SumTaps<kLines, kColumns>(group, pixels, lanes, walk, [&](int64_t pixel, Vector sum) BOXWRIGHT_INLINE {
      lanes.AddTo(sum, group.carry[pixel]);
    });
  }
}

template <typename T>
void Backward(Extent extent, GradientTaps window, Rows<const float> weights, Rows<float> weights_gradient,
              const DepositTarget<T>& target, Rows<float> carry, Lookahead& lookahead) {
  const int64_t lines = std::ssize(window.taps) / window.columns;
  // Under a dilated window, neighbouring taps share nothing.
  const bool adjoin = window.columns > 1 && window.taps[1].values.data == window.taps[0].values[1];
  const int64_t columns = adjoin ? kSide : 1;
  const bool is_alone = lines <= kSide && window.columns <= columns;
  const bool carries = !is_alone && target.gradient.data != nullptr;
  for (int64_t pixel = 0; carries && pixel < extent.rows; ++pixel)
    std::fill_n(carry[pixel], extent.channels, 0.F);
  lookahead.Pace(2 * kSteps * extent.rows * DivideUp(extent.channels, kLanes));
  for (int64_t y = 0; y < lines; y += kSide) {
    for (int64_t x = 0; x < window.columns; x += columns) {
      const TapGroup<T> group = {{window.taps.subspan(y * window.columns + x), window.columns},
                                 lines - y,
                                 std::min(columns, window.columns - x),
                                 weights,
                                 weights_gradient,
                                 target,
                                 carry,
                                 is_alone};
      ForEachSegment(extent, 1, [&](Range pixels, auto lanes) BOXWRIGHT_INLINE {
        BackwardSegment(group, pixels, lanes, lookahead.Take(2 * kSteps * pixels.size()));
      });
    }
  }
  if (carries) TensorKernels<T>::Get().deposit(extent, carry, target);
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
