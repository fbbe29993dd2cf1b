// The activations that do more than clamp, and their slopes.
#if defined(BOXWRIGHT_CPU_KERNELS_CURVES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef BOXWRIGHT_CPU_KERNELS_CURVES_INL_H
#undef BOXWRIGHT_CPU_KERNELS_CURVES_INL_H
#else
#define BOXWRIGHT_CPU_KERNELS_CURVES_INL_H
#endif

#include "cpu/kernels/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace boxwright::cpu::HWY_NAMESPACE {

// Within 3e-7 of the truth. Highway's Exp takes twice as long, to cover a range that a sigmoid has no use
// for.
HWY_INLINE Vector Sigmoid(Vector x) {
  constexpr float kRounder = 0x1.8p23F + 127;  // A sum with this holds a biased exponent in its lowest bits.
  const Vector power = hn::Min(All(60), hn::Max(All(-60), hn::Mul(x, All(-1.44269504F))));
  const Vector rounded = hn::Add(power, All(kRounder));
  const Vector rest = hn::Sub(power, hn::Sub(rounded, All(kRounder)));
  Vector two_to_rest = All(1.3266971e-3F);
  for (const float term : {9.6754599e-3F, 5.5507425e-2F, 0.24022122F, 0.69314694F, 1.0000001F})
    two_to_rest = hn::MulAdd(two_to_rest, rest, All(term));
  const hn::RebindToUnsigned<Floats> bits;
  const Vector two_to_rounded = hn::BitCast(Floats(), hn::ShiftLeft<23>(hn::BitCast(bits, rounded)));
  return hn::Div(All(1), hn::MulAdd(two_to_rest, two_to_rounded, All(1)));
}

// Each is a gate from 0 to 1, or x times one.
template <ActivationKind kKind>
struct Curve {
  static constexpr bool kIsHard =
      kKind == ActivationKind::kHardSigmoid || kKind == ActivationKind::kHardSwish;
  static constexpr bool kIsSwish = kKind == ActivationKind::kSwish || kKind == ActivationKind::kHardSwish;
  static constexpr float kRamp = kIsSwish ? 1.F / 6 : kHardSigmoidSlope;

  static HWY_INLINE Vector GateOf(Vector x) {
    return kIsHard ? hn::Mul(hn::Min(All(6), hn::Max(Zero(), hn::Add(x, All(3)))), All(kRamp)) : Sigmoid(x);
  }

  static HWY_INLINE Vector At(Vector x) { return kIsSwish ? hn::Mul(x, GateOf(x)) : GateOf(x); }

  static HWY_INLINE Vector SlopeAt(Vector x) {
    const Vector gate = GateOf(x);
    const Vector of_gate = kIsHard ? hn::IfThenElseZero(hn::Lt(hn::Abs(x), All(3)), All(kRamp))
                                   : hn::NegMulAdd(gate, gate, gate);
    return kIsSwish ? hn::MulAdd(x, of_gate, gate) : of_gate;
  }
};

// Calls use(the Curve of this kind).
template <typename Use>
HWY_INLINE void WithCurve(ActivationKind kind, const Use& use) {
  using enum ActivationKind;
  if (kind == kSwish) return use(Curve<kSwish>());
  if (kind == kHardSwish) return use(Curve<kHardSwish>());
  return kind == kSigmoid ? use(Curve<kSigmoid>()) : use(Curve<kHardSigmoid>());
}

}  // namespace boxwright::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
