#include "engine/schedule.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace boxwright {
namespace {

double Fraction(int64_t part, int64_t whole) {
  return static_cast<double>(part) / static_cast<double>(whole);
}

double Rate(const ConstantRate& schedule, int64_t) { return schedule.rate; }

double Rate(const ExponentialRate& schedule, int64_t step) {
  double rate = schedule.burn_in == 0 ? schedule.initial : schedule.burn_in;
  if (step >= schedule.burn_in_steps) {
    const double exponent = Fraction(step - schedule.burn_in_steps, schedule.decay_steps);
    rate = schedule.initial *
           std::pow(schedule.decay_factor, schedule.staircase ? std::floor(exponent) : exponent);
  }
  return std::max<double>(rate, schedule.minimum);
}

double Rate(const ManualRate& schedule, int64_t step) {
  const auto next = std::ranges::upper_bound(schedule.changes, step, {}, &ManualRate::Change::step);
  if (next != schedule.changes.begin()) return std::prev(next)->rate;
  if (!schedule.warm_up || next == schedule.changes.end()) return schedule.initial;
  return std::lerp(schedule.initial, next->rate, Fraction(step, next->step));
}

double Rate(const CosineRate& schedule, int64_t step) {
  if (step > schedule.total_steps) return 0;
  if (step < schedule.warm_up_steps) {
    return std::lerp(schedule.warm_up, schedule.base, Fraction(step, schedule.warm_up_steps));
  }
  const int64_t start = schedule.warm_up_steps + schedule.hold_steps;
  if (step <= start) return schedule.base;
  return 0.5 * schedule.base *
         (1 + std::cos(std::numbers::pi * Fraction(step - start, schedule.total_steps - start)));
}

}  // namespace

float RateAt(const Schedule& schedule, int64_t step) {
  return static_cast<float>(std::visit([step](const auto& kind) { return Rate(kind, step); }, schedule));
}

}  // namespace boxwright
