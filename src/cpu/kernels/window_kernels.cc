#include "cpu/kernels/window_kernels.h"

#include <algorithm>
#include <limits>

#include "base/arithmetic.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/window_kernels.cc"
#include <hwy/foreach_target.h>

#include "cpu/kernels/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace boxwright::cpu::HWY_NAMESPACE {
namespace {

// Adds kCount taps at a time, and then those that are left. `follows`: `out` holds the sum of earlier ones.
template <int kCount = 4>
void AddTaps(Extent extent, std::span<const Tap> taps, Rows<const float> weights, Rows<float> out,
             bool follows, Lookahead& lookahead) {
  for (; taps.size() >= kCount; taps = taps.subspan(kCount), follows = true) {
    ForEachSegment(extent, 1, [&](Range pixels, auto lanes) BOXWRIGHT_INLINE {
      Lookahead::Walk walk = lookahead.Take(pixels.size());
      Rows<const float> values[kCount];
      Vector weight[kCount];
      for (int i = 0; i < kCount; ++i) {
        values[i] = taps[i].values;
        weight[i] = lanes.Load(weights[taps[i].index]);
      }
      for (int64_t pixel = pixels.begin; pixel < pixels.end; ++pixel) {
        walk.Step();
        Vector sum = follows ? lanes.Load(out[pixel]) : Zero();
        for (int i = 0; i < kCount; ++i) sum = hn::MulAdd(weight[i], lanes.Load(values[i][pixel]), sum);
        lanes.Store(sum, out[pixel]);
      }
    });
  }
  if constexpr (kCount > 1) AddTaps<kCount / 2>(extent, taps, weights, out, follows, lookahead);
}

void WeightedSum(Extent extent, std::span<const Tap> taps, Rows<const float> weights, Rows<float> out,
                 Lookahead& lookahead) {
  lookahead.Pace(extent.rows * DivideUp(extent.channels, kLanes) * DivideUp(std::ssize(taps), 4));
  AddTaps(extent, taps, weights, out, false, lookahead);
}

void Maximum(Extent extent, std::span<const Tap> taps, Rows<float> out, Rows<float> winners) {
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

const WindowKernels* WindowTable() {
  static constexpr WindowKernels kTable = {WeightedSum, Maximum, MaximumBackward};
  return &kTable;
}

}  // namespace boxwright::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace boxwright::cpu {

const WindowKernels& WindowKernels::Get() {
  HWY_EXPORT(WindowTable);
  return *HWY_DYNAMIC_DISPATCH(WindowTable)();
}

}  // namespace boxwright::cpu
#endif
