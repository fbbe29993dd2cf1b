// An epilogue for one vector of channels, for the kernels that apply it as they load or store.
#if defined(BOXWRIGHT_CPU_KERNELS_EPILOGUE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef BOXWRIGHT_CPU_KERNELS_EPILOGUE_INL_H
#undef BOXWRIGHT_CPU_KERNELS_EPILOGUE_INL_H
#else
#define BOXWRIGHT_CPU_KERNELS_EPILOGUE_INL_H
#endif

#include <cmath>

#include "cpu/kernels/lanes-inl.h"
#include "cpu/kernels/tensor_kernels.h"

HWY_BEFORE_NAMESPACE();
namespace boxwright::cpu::HWY_NAMESPACE {

struct Activator {
  Vector scale, shift, low, high;

  // It changes nothing.
  HWY_INLINE Activator() : scale(All(1)), shift(Zero()), low(All(-INFINITY)), high(All(INFINITY)) {}

  template <typename Lanes>
  HWY_INLINE Activator(const Affine& affine, Lanes lanes, int64_t first_channel = 0)
      : scale(lanes.Load(affine.scale + first_channel)),
        shift(lanes.Load(affine.shift + first_channel)),
        low(All(affine.low)),
        high(All(affine.high)) {}

  // In this order a NaN passes through, to be noticed in the loss.
  HWY_INLINE Vector operator()(Vector raw) const {
    return hn::Min(high, hn::Max(low, hn::MulAdd(raw, scale, shift)));
  }
};

// Takes gradients back through the clamp, and keeps their sums until Close.
template <typename T, typename Lanes>
class Depositor {
 public:
  HWY_INLINE Depositor(const DepositTarget<T>& target, Lanes lanes)
      : activate(target.affine, lanes),
        target_(target),
        lanes_(lanes),
        mean_(lanes.Load(target.affine.mean)) {}

  HWY_INLINE Vector Raw(int64_t row) const { return lanes_.Load(target_.raw[row]); }

  HWY_INLINE void Take(int64_t row, Vector raw, Vector incoming) {
    const Vector value = hn::MulAdd(raw, activate.scale, activate.shift);
    const auto passed = hn::And(hn::Gt(value, activate.low), hn::Lt(value, activate.high));
    TakeBeforeActivation(row, raw, hn::IfThenElseZero(passed, incoming));
  }

  HWY_INLINE void TakeBeforeActivation(int64_t row, Vector raw, Vector g) {
    plain_ = hn::Add(plain_, g);
    weighted_ = hn::MulAdd(g, hn::Sub(raw, mean_), weighted_);
    T* stored = target_.gradient[row];
    lanes_.Store(target_.add ? hn::Add(g, lanes_.Load(stored)) : g, stored);
  }

  HWY_INLINE void Close() const {
    lanes_.AddTo(plain_, target_.sums.plain);
    lanes_.AddTo(weighted_, target_.sums.weighted);
  }

  Activator activate;

 private:
  DepositTarget<T> target_;
  Lanes lanes_;
  Vector mean_;
  Vector plain_ = Zero();
  Vector weighted_ = Zero();
};

}  // namespace boxwright::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
