#include "cpu/kernels/tensor_kernels.h"

#include "base/arithmetic.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/tensor_kernels.cc"
#include <hwy/foreach_target.h>

#include "cpu/kernels/curves-inl.h"
#include "cpu/kernels/epilogue-inl.h"

HWY_BEFORE_NAMESPACE();
namespace boxwright::cpu::HWY_NAMESPACE {
namespace {

template <typename T>
void Copy(Extent extent, Rows<const T> in, Rows<float> out) {
  ForEachRow(extent,
             [&](int64_t row, auto lanes) BOXWRIGHT_INLINE { lanes.Store(lanes.Load(in[row]), out[row]); });
}

template <typename T>
HWY_NOINLINE void ActivateByCurve(Extent extent, Rows<const T> raw, Affine affine, Rows<float> out) {
  WithCurve(affine.curve, [&](auto curve) BOXWRIGHT_INLINE {
    ForEachRow(extent, [&](int64_t row, auto lanes) BOXWRIGHT_INLINE {
      const Vector x = hn::MulAdd(lanes.Load(raw[row]), lanes.Load(affine.scale), lanes.Load(affine.shift));
      lanes.Store(curve.At(x), out[row]);
    });
  });
}

template <typename T>
void Activate(Extent extent, Rows<const T> raw, Affine affine, Rows<float> out) {
  if (IsCurve(affine.curve)) return ActivateByCurve(extent, raw, affine, out);
  ForEachBlock<2>(extent, [&](int64_t first, auto count, auto lanes) BOXWRIGHT_INLINE {
    const Activator activate(affine, lanes);
    for (int64_t row = first; row < first + count; ++row)
      lanes.Store(activate(lanes.Load(raw[row])), out[row]);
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
HWY_NOINLINE void DepositByCurve(Extent extent, Rows<const float> incoming, DepositTarget<T> target) {
  WithCurve(target.affine.curve, [&](auto curve) BOXWRIGHT_INLINE {
    ForEachBlock<4>(extent, [&](int64_t first, auto count, auto lanes) BOXWRIGHT_INLINE {
      Depositor depositor(target, lanes);
      for (int64_t row = first; row < first + count; ++row) {
        const Vector raw = depositor.Raw(row);
        const Vector slope =
            curve.SlopeAt(hn::MulAdd(raw, depositor.activate.scale, depositor.activate.shift));
        depositor.TakeBeforeActivation(row, raw, hn::Mul(slope, lanes.Load(incoming[row])));
      }
      depositor.Close();
    });
  });
}

template <typename T>
void Deposit(Extent extent, Rows<const float> incoming, const DepositTarget<T>& where) {
  if (IsCurve(where.affine.curve)) return DepositByCurve(extent, incoming, where);
  const DepositTarget<T> target = where;
  ForEachBlock(extent, [&](int64_t first, auto count, auto lanes) BOXWRIGHT_INLINE {
    Depositor depositor(target, lanes);
    for (int64_t row = first; row < first + count; ++row)
      depositor.Take(row, depositor.Raw(row), lanes.Load(incoming[row]));
    depositor.Close();
  });
}

template <typename T>
void FormGradient(Extent extent, Rows<const T> gradient, Rows<const T> raw, GradientForm form,
                  Rows<float> out) {
  ForEachBlock<2>(extent, [&](int64_t first, auto count, auto lanes) BOXWRIGHT_INLINE {
    const Vector of_gradient = lanes.Load(form.of_gradient);
    const Vector of_raw = form.of_raw == nullptr ? Zero() : lanes.Load(form.of_raw);
    const Vector constant = form.of_raw == nullptr ? Zero() : lanes.Load(form.constant);
    for (int64_t row = first; row < first + count; ++row) {
      const Vector through_statistics =
          form.of_raw == nullptr ? Zero() : hn::MulAdd(of_raw, lanes.Load(raw[row]), constant);
      lanes.Store(hn::MulAdd(of_gradient, lanes.Load(gradient[row]), through_statistics), out[row]);
    }
  });
}

template <typename T>
void ScaleInto(Extent extent, Rows<const float> in, float factor, bool add, Rows<T> out) {
  const Vector factors = All(factor);
  ForEachRow(extent, [&](int64_t row, auto lanes) BOXWRIGHT_INLINE {
    lanes.Store(hn::MulAdd(factors, lanes.Load(in[row]), add ? lanes.Load(out[row]) : Zero()), out[row]);
  });
}

void MultiplyAdd(Extent extent, Rows<const float> a, Rows<const float> b, bool add, Rows<float> out) {
  ForEachRow(extent, [&](int64_t row, auto lanes) BOXWRIGHT_INLINE {
    lanes.Store(hn::MulAdd(lanes.Load(a[row]), lanes.Load(b[row]), add ? lanes.Load(out[row]) : Zero()),
                out[row]);
  });
}

}  // namespace

template <typename T>
const TensorKernels<T>* TensorTable() {
  static constexpr TensorKernels<T> kTable = {Copy<T>,         Activate<T>,  AddMoments<T>, Deposit<T>,
                                              FormGradient<T>, ScaleInto<T>, MultiplyAdd};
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
