#include "cpu/kernels/score_kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/score_kernels.cc"
#include <hwy/foreach_target.h>

// The math header needs Highway's own first.
#include "cpu/kernels/lanes-inl.h"
// Keeps the order.
#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace boxwright::cpu::HWY_NAMESPACE {
namespace {

template <typename Function>
HWY_INLINE void Transform(std::span<float> values, const Function& function) {
  ForEachVector(std::ssize(values), [&](auto lanes) BOXWRIGHT_INLINE {
    const Vector x = lanes.Load(values.data());
    // Highway's Exp turns a NaN into 0, which would hide a run that has diverged.
    lanes.Store(hn::IfThenElse(hn::IsNaN(x), x, function(x)), values.data());
  });
}

// All from exp(-|x|), which cannot overflow.
struct Logistic {
  Vector x;
  Vector small;

  HWY_INLINE explicit Logistic(Vector logit) : x(logit), small(hn::Exp(Floats(), hn::Neg(hn::Abs(logit)))) {}

  HWY_INLINE Vector Sigmoid() const {
    return hn::Div(hn::IfThenElse(hn::Lt(x, Zero()), small, All(1)), hn::Add(All(1), small));
  }
  HWY_INLINE Vector Softplus() const { return hn::Add(hn::Max(x, Zero()), hn::Log1p(Floats(), small)); }
  HWY_INLINE Vector SigmoidToThe(float gamma) const {
    if (gamma == 2) return hn::Mul(Sigmoid(), Sigmoid());
    return hn::Exp(Floats(), hn::Mul(All(gamma), hn::Sub(x, Softplus())));
  }
};

void Exponential(std::span<float> values) {
  Transform(values, [](Vector x) BOXWRIGHT_INLINE { return hn::Exp(Floats(), x); });
}

void Sigmoid(std::span<float> values) {
  Transform(values, [](Vector x) BOXWRIGHT_INLINE { return Logistic(x).Sigmoid(); });
}

void FocalLoss(std::span<float> values, float gamma) {
  Transform(values, [gamma](Vector x) BOXWRIGHT_INLINE {
    const Logistic logistic(x);
    return hn::Mul(logistic.SigmoidToThe(gamma), logistic.Softplus());
  });
}

void FocalSlope(std::span<float> values, float gamma) {
  Transform(values, [gamma](Vector x) BOXWRIGHT_INLINE {
    const Logistic logistic(x);
    const Vector p = logistic.Sigmoid();
    const Vector of_factor = hn::Mul(All(gamma), hn::Sub(All(1), p));
    return hn::Mul(logistic.SigmoidToThe(gamma), hn::MulAdd(of_factor, logistic.Softplus(), p));
  });
}

}  // namespace

const ScoreKernels* ScoreTable() {
  static constexpr ScoreKernels kTable = {Exponential, Sigmoid, FocalLoss, FocalSlope};
  return &kTable;
}

}  // namespace boxwright::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace boxwright::cpu {

HWY_EXPORT(ScoreTable);

const ScoreKernels& ScoreKernels::Get() { return *HWY_DYNAMIC_DISPATCH(ScoreTable)(); }

}  // namespace boxwright::cpu
#endif
