#include "cpu/kernels/tensor_kernels.h"

#include "base/arithmetic.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/tensor_kernels.cc"
#include <hwy/foreach_target.h>

#include "cpu/kernels/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace boxwright::cpu::HWY_NAMESPACE {
namespace {

template <typename T>
void Activate(Extent extent, Rows<const T> raw, Affine affine, Rows<float> out) {
  const Vector low = All(affine.low);
  const Vector high = All(affine.high);
  ForEachRow(extent, [&](int64_t row, auto lanes) BOXWRIGHT_INLINE {
    const Vector value = hn::MulAdd(lanes.Load(raw[row]), lanes.Load(affine.scale), lanes.Load(affine.shift));
    // In this order a NaN passes through, to be noticed in the loss.
    lanes.Store(hn::Min(high, hn::Max(low, value)), out[row]);
  });
}

template <typename T>
void AddMoments(Extent extent, Rows<const T> raw, MomentSums sums) {
  ForEachBlock(extent, [&](int64_t row, auto count, auto lanes) BOXWRIGHT_INLINE {
    const Vector pivot = lanes.Load(sums.pivot);
    Vector first = Zero();
    Vector second = Zero();
    for (int r = 0; r < count; ++r) {
      const Vector value = hn::Sub(lanes.Load(raw[row + r]), pivot);
      first = hn::Add(first, value);
      second = hn::MulAdd(value, value, second);
    }
    lanes.AddTo(first, sums.first);
    lanes.AddTo(second, sums.second);
  });
}

template <typename T>
void Deposit(Extent extent, Rows<const float> incoming, Rows<const T> raw, Affine affine, bool add,
             Rows<T> gradient, GradientSums sums) {
  const Vector low = All(affine.low);
  const Vector high = All(affine.high);
  // The processor does not foresee the order of a block by itself.
  constexpr int64_t kFloatsAhead = 512;
  const int64_t ahead = RoundUp(DivideUp(kFloatsAhead, extent.channels), kBlockRows);
  ForEachBlock(extent, [&](int64_t row, auto count, auto lanes) BOXWRIGHT_INLINE {
    for (int r = 0; r < count; ++r) __builtin_prefetch(gradient[row + r + ahead] + lanes.first);
    const Vector scale = lanes.Load(affine.scale);
    const Vector shift = lanes.Load(affine.shift);
    const Vector mean = lanes.Load(affine.mean);
    Vector plain = Zero();
    Vector weighted = Zero();
    for (int r = 0; r < count; ++r) {
      const Vector stored = lanes.Load(raw[row + r]);
      const Vector value = hn::MulAdd(stored, scale, shift);
      const auto passed = hn::And(hn::Gt(value, low), hn::Lt(value, high));
      const Vector g = hn::IfThenElseZero(passed, lanes.Load(incoming[row + r]));
      plain = hn::Add(plain, g);
      weighted = hn::MulAdd(g, hn::Sub(stored, mean), weighted);
      lanes.Store(add ? hn::Add(g, lanes.Load(gradient[row + r])) : g, gradient[row + r]);
    }
    lanes.AddTo(plain, sums.plain);
    lanes.AddTo(weighted, sums.weighted);
  });
}

template <typename T>
void FormGradient(Extent extent, Rows<const T> gradient, Rows<const T> raw, GradientForm form,
                  Rows<float> out) {
  ForEachRow(extent, [&](int64_t row, auto lanes) BOXWRIGHT_INLINE {
    const Vector through_statistics =
        form.of_raw == nullptr
            ? Zero()
            : hn::MulAdd(lanes.Load(form.of_raw), lanes.Load(raw[row]), lanes.Load(form.constant));
    lanes.Store(hn::MulAdd(lanes.Load(form.of_gradient), lanes.Load(gradient[row]), through_statistics),
                out[row]);
  });
}

template <typename T>
void ScaleInto(Extent extent, Rows<const float> in, float factor, bool add, Rows<T> out) {
  const Vector factors = All(factor);
  ForEachRow(extent, [&](int64_t row, auto lanes) BOXWRIGHT_INLINE {
    lanes.Store(hn::MulAdd(factors, lanes.Load(in[row]), add ? lanes.Load(out[row]) : Zero()), out[row]);
  });
}

}  // namespace

template <typename T>
const TensorKernels<T>* TensorTable() {
  static constexpr TensorKernels<T> kTable = {Activate<T>, AddMoments<T>, Deposit<T>, FormGradient<T>,
                                              ScaleInto<T>};
  return &kTable;
}

}  // namespace boxwright::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace boxwright::cpu {

template <typename T>
const TensorKernels<T>& TensorKernels<T>::Get() {
  HWY_EXPORT_T(Tables, TensorTable<T>);
  return *HWY_DYNAMIC_DISPATCH_T(Tables)();
}

template struct TensorKernels<float>;
template struct TensorKernels<Bfloat16>;

}  // namespace boxwright::cpu
#endif
