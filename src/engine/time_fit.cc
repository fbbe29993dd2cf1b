#include "engine/time_fit.h"

#include <algorithm>
#include <cmath>

namespace boxwright {
namespace {

// Of the whole time. A smaller miss is left alone, so that the rate falls smoothly.
constexpr double kTolerance = 0.015;
constexpr double kMostSteps = 1e15;

}  // namespace

int64_t TimeFit::Position(int64_t step, int64_t length) const {
  if (length == 0) return step;
  const auto done = static_cast<double>(step - from_step);
  // Until the pace is known, the clock or the limit of steps tells how far the run has come.
  const double unfitted = std::max(
      spent / seconds, most_steps > from_step ? done / static_cast<double>(most_steps - from_step) : 0);
  const double share = step == from_step       ? 0
                       : last_step > from_step ? done / static_cast<double>(last_step - from_step)
                                               : std::min(unfitted, 1.0);
  return from_position + static_cast<int64_t>(share * static_cast<double>(length - from_position));
}

void TimeFit::Refit(int64_t step, int64_t length, double seconds_a_step, double closing) {
  const double left = std::clamp((seconds - spent - closing) / seconds_a_step, 1.0, kMostSteps);
  const int64_t wanted =
      std::min<int64_t>(step + std::llround(left), most_steps > 0 ? most_steps : INT64_MAX);
  const double miss = static_cast<double>(std::abs(wanted - last_step)) * seconds_a_step;
  if (last_step != 0 && miss <= kTolerance * seconds) return;
  if (last_step != 0) {
    from_position = Position(step, length);
    from_step = step;
  }
  last_step = wanted;
}

int64_t ScheduleLength(const TrainSettings& settings) {
  const Schedule& schedule = settings.optimizer.schedule;
  if (const auto* cosine = std::get_if<CosineRate>(&schedule)) return cosine->total_steps;
  const auto* manual = std::get_if<ManualRate>(&schedule);
  if (manual == nullptr || manual->changes.empty()) return settings.steps;
  // The last rate gets a tenth of the run, if the config ends before it.
  const int64_t last_change = manual->changes.back().step;
  return settings.steps > last_change ? settings.steps : last_change + last_change / 9 + 1;
}

}  // namespace boxwright
