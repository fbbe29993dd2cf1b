#include "cpu/kernels/window_kernels.h"

#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/window_kernels.cc"
#include <hwy/foreach_target.h>

#include "cpu/kernels/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace boxwright::cpu::HWY_NAMESPACE {
namespace {

template <typename T>
void WeightedSum(Extent extent, std::span<const Tap> taps, Rows<const float> weights, Rows<T> out) {
  ForEachBlock(extent, [&](int64_t row, auto count, auto lanes) BOXWRIGHT_INLINE {
    Vector sums[count];
    for (Vector& sum : sums) sum = Zero();
    for (const Tap& tap : taps) {
      const Vector weight = lanes.Load(weights[tap.index]);
      for (int r = 0; r < count; ++r) sums[r] = hn::MulAdd(weight, lanes.Load(tap.values[row + r]), sums[r]);
    }
    for (int r = 0; r < count; ++r) lanes.Store(sums[r], out[row + r]);
  });
}

void WeightedSumBackward(Extent extent, std::span<const Tap> taps, Rows<const float> weights,
                         Rows<const float> input, Rows<float> input_gradient, Rows<float> weights_gradient) {
  ForEachBlock(extent, [&](int64_t row, auto count, auto lanes) BOXWRIGHT_INLINE {
    Vector inputs[count];
    Vector sums[count];
    for (int r = 0; r < count; ++r) {
      inputs[r] = lanes.Load(input[row + r]);
      sums[r] = Zero();
    }
    for (const Tap& tap : taps) {
      const Vector weight = lanes.Load(weights[tap.index]);
      Vector weight_gradient = Zero();
      for (int r = 0; r < count; ++r) {
        const Vector gradient = lanes.Load(tap.values[row + r]);
        sums[r] = hn::MulAdd(weight, gradient, sums[r]);
        weight_gradient = hn::MulAdd(inputs[r], gradient, weight_gradient);
      }
      lanes.AddTo(weight_gradient, weights_gradient[tap.index]);
    }
    for (int r = 0; r < count; ++r) lanes.Store(sums[r], input_gradient[row + r]);
  });
}

template <typename T>
void Maximum(Extent extent, std::span<const Tap> taps, Rows<T> out, Rows<float> winners) {
  for (int64_t row = 0; row < extent.rows; ++row) {
    ForEachVector(extent.channels, [&](auto lanes) BOXWRIGHT_INLINE {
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
}

void MaximumBackward(Extent extent, std::span<const Tap> taps, Rows<float> input_gradient) {
  for (int64_t row = 0; row < extent.rows; ++row) {
    ForEachVector(extent.channels, [&](auto lanes) BOXWRIGHT_INLINE {
      Vector sum = Zero();
      for (const Tap& tap : taps) {
        const auto won =
            hn::Eq(lanes.Load(tap.values[row] + extent.channels), All(static_cast<float>(tap.index)));
        sum = hn::Add(sum, hn::IfThenElseZero(won, lanes.Load(tap.values[row])));
      }
      lanes.Store(sum, input_gradient[row]);
    });
  }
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
