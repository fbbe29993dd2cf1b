#include "cpu/kernels/window_kernels.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "base/arithmetic.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/window_kernels.cc"
#include <hwy/foreach_target.h>

#include "cpu/kernels/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace boxwright::cpu::HWY_NAMESPACE {
namespace {

// So many pixels of a window's lines stay in the first cache from one vector of channels to the next.
constexpr int64_t kSegmentPixels = 40;

// Some taps of a window, all of whose weights fit the registers. In each line, a tap sees what the tap before
// it sees a pixel later, so a value is loaded once for them all.
template <int kHeight, int kWidth>
struct TapGroup {
  static constexpr int kLines = kHeight;
  static constexpr int kColumns = kWidth;

  const Tap* taps;
  bool follows;  // Other groups came before it.

  const Tap& at(int line, int column = 0) const { return taps[line * kColumns + column]; }
};

bool IsDenseThreeByThree(std::span<const Tap> taps) {
  if (taps.size() != 9) return false;
  for (int tap = 0; tap < 9; ++tap) {
    if (tap % 3 > 0 && taps[tap].values.data != taps[tap - 1].values[1]) return false;
  }
  return true;
}

template <int kCount = 4, typename Body>
HWY_INLINE void ForEachLooseGroup(std::span<const Tap> taps, const Body& body, bool follows = false) {
  for (; taps.size() >= kCount; taps = taps.subspan(kCount), follows = true)
    body(TapGroup<kCount, 1>{taps.data(), follows});
  if constexpr (kCount > 1) ForEachLooseGroup<kCount / 2>(taps, body, follows);
}

// Calls body(group, pixels, lanes, walk) for each group of taps, segment of the row and vector of channels.
template <typename Body>
HWY_INLINE void ForEachSegment(Extent extent, std::span<const Tap> taps, Lookahead& lookahead,
                               const Body& body) {
  lookahead.Pace(extent.rows * DivideUp(extent.channels, kLanes));
  const bool dense = IsDenseThreeByThree(taps);
  const int64_t segments = DivideUp(extent.rows, kSegmentPixels);
  for (int64_t segment = 0; segment < segments; ++segment) {
    const Range pixels = EvenPart(extent.rows, segments, segment);
    const auto sweep = [&](auto group) BOXWRIGHT_INLINE {
      ForEachVector(extent.channels, [&](auto lanes) BOXWRIGHT_INLINE {
        body(group, pixels, lanes, lookahead.Take(pixels.size()));
      });
    };
    dense ? sweep(TapGroup<3, 3>{taps.data(), false}) : ForEachLooseGroup(taps, sweep);
  }
}

template <typename Group, typename Lanes, typename T>
HWY_NOINLINE void SumSegment(Group group, Range pixels, Lanes lanes, Lookahead::Walk walk,
                             Rows<const float> weights, Rows<T> out) {
  constexpr int kLast = Group::kColumns - 1;
  const int64_t stride = group.taps->values.stride;
  const float* lines[Group::kLines];
  Vector weight[Group::kLines][Group::kColumns];
  for (int y = 0; y < Group::kLines; ++y) {
    lines[y] = group.at(y).values[pixels.begin];
    for (int x = 0; x <= kLast; ++x) weight[y][x] = lanes.Load(weights[group.at(y, x).index]);
  }
  // sums[x] is for the pixel whose column x is being read.
  Vector sums[Group::kColumns] = {};
  const auto read_column = [&]() BOXWRIGHT_INLINE {
    for (int x = kLast; x > 0; --x) sums[x] = sums[x - 1];
    for (int y = 0; y < Group::kLines; ++y) {
      const Vector value = lanes.Load(std::exchange(lines[y], lines[y] + stride));
      for (int x = 0; x <= kLast; ++x)
        sums[x] = x + y == 0 ? hn::Mul(weight[y][x], value) : hn::MulAdd(weight[y][x], value, sums[x]);
    }
  };
  for (int x = 0; x < kLast; ++x) read_column();
  for (int64_t pixel = pixels.begin; pixel < pixels.end; ++pixel) {
    walk.Step();
    read_column();
    lanes.Store(group.follows ? hn::Add(sums[kLast], lanes.Load(out[pixel])) : sums[kLast], out[pixel]);
  }
}

template <typename Group, typename Lanes>
HWY_NOINLINE void AddSegmentToWeights(Group group, Range pixels, Lanes lanes, Lookahead::Walk walk,
                                      Rows<const float> input, Rows<float> weights_gradient) {
  constexpr int kLast = Group::kColumns - 1;
  const int64_t stride = group.taps->values.stride;
  const float* lines[Group::kLines];
  for (int y = 0; y < Group::kLines; ++y) lines[y] = group.at(y).values[pixels.begin];
  Vector sums[Group::kLines][Group::kColumns] = {};
  // inputs[x] is the pixel whose column x is being read.
  Vector inputs[Group::kColumns] = {};
  const auto read_column = [&](Vector newest) BOXWRIGHT_INLINE {
    for (int x = kLast; x > 0; --x) inputs[x] = inputs[x - 1];
    inputs[0] = newest;
    for (int y = 0; y < Group::kLines; ++y) {
      const Vector gradient = lanes.Load(std::exchange(lines[y], lines[y] + stride));
      for (int x = 0; x <= kLast; ++x) sums[y][x] = hn::MulAdd(inputs[x], gradient, sums[y][x]);
    }
  };
  for (int64_t pixel = pixels.begin; pixel < pixels.end; ++pixel) {
    walk.Step();
    read_column(lanes.Load(input[pixel]));
  }
  for (int x = 0; x < kLast; ++x) read_column(Zero());
  for (int y = 0; y < Group::kLines; ++y) {
    for (int x = 0; x <= kLast; ++x) lanes.AddTo(sums[y][x], weights_gradient[group.at(y, x).index]);
  }
}

template <typename T>
void WeightedSum(Extent extent, std::span<const Tap> taps, Rows<const float> weights, Rows<T> out,
                 Lookahead& lookahead) {
  for (int64_t pixel = 0; taps.empty() && pixel < extent.rows; ++pixel)
    std::fill_n(out[pixel], extent.channels, T());
  ForEachSegment(extent, taps, lookahead,
                 [&](auto... segment) BOXWRIGHT_INLINE { SumSegment(segment..., weights, out); });
}

void WeightedSumBackward(Extent extent, std::span<const Tap> taps, Rows<const float> weights,
                         Rows<const float> input, Rows<float> input_gradient, Rows<float> weights_gradient,
                         Lookahead& lookahead) {
  ForEachSegment(extent, taps, lookahead, [&](auto... segment) BOXWRIGHT_INLINE {
    AddSegmentToWeights(segment..., input, weights_gradient);
  });
  WeightedSum(extent, taps, weights, input_gradient, lookahead);
}

template <typename T>
void Maximum(Extent extent, std::span<const Tap> taps, Rows<T> out, Rows<float> winners) {
  ForEachRow(extent, [&](int64_t row, auto lanes) BOXWRIGHT_INLINE {
    Vector best = All(-std::numeric_limits<float>::infinity());
    Vector winner = Zero();
    for (const Tap& tap : taps) {
      const Vector value = lanes.Load(tap.values[row]);
      // A NaN wins, to be noticed in the loss.
      const auto wins = hn::Or(hn::Gt(value, best), hn::IsNaN(value));
      winner = hn::IfThenElse(wins, All(static_cast<float>(tap.index)), winner);
      best = hn::IfThenElse(wins, value, best);
    }
    lanes.Store(best, out[row]);
    lanes.Store(winner, winners[row]);
  });
}

void MaximumBackward(Extent extent, std::span<const Tap> taps, Rows<float> input_gradient) {
  ForEachRow(extent, [&](int64_t row, auto lanes) BOXWRIGHT_INLINE {
    Vector sum = Zero();
    for (const Tap& tap : taps) {
      const auto won =
          hn::Eq(lanes.Load(tap.values[row] + extent.channels), All(static_cast<float>(tap.index)));
      sum = hn::Add(sum, hn::IfThenElseZero(won, lanes.Load(tap.values[row])));
    }
    lanes.Store(sum, input_gradient[row]);
  });
}

}  // namespace

template <typename T>
const WindowKernels<T>* WindowTable() {
  static constexpr WindowKernels<T> kTable = {WeightedSum<T>, WeightedSumBackward, Maximum<T>,
                                              MaximumBackward};
  return &kTable;
}

}  // namespace boxwright::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace boxwright::cpu {

template <typename T>
const WindowKernels<T>& WindowKernels<T>::Get() {
  HWY_EXPORT_T(Tables, WindowTable<T>);
  return *HWY_DYNAMIC_DISPATCH_T(Tables)();
}

template struct WindowKernels<float>;
template struct WindowKernels<Bfloat16>;

}  // namespace boxwright::cpu
#endif
