#include "train/course.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"

namespace boxwright {
namespace {

int64_t LastStep(const TrainSettings& settings, const std::optional<TimeFit>& fit) {
  return fit ? fit->LastStep() : settings.steps;
}

}  // namespace

Course::Course(const TrainSettings& settings, const Limits& limits, const Stopwatch& since_start, Team& team,
               int64_t step, RunRecord& record)
    : length_(ScheduleLength(settings)),
      limits_(limits),
      since_start_(since_start),
      team_(team),
      record_(record),
      first_step_(step) {
  std::optional<TimeFit>& fit = record.fit;
  if (!fit && limits.seconds) {
    const int64_t from = step < length_ ? step : 0;
    fit = {*limits.seconds, limits.most_steps.value_or(0), 0, from, from};
  } else if (fit) {
    const TimeFit asked = {limits.seconds.value_or(fit->seconds), limits.most_steps.value_or(0), fit->spent};
    // It goes on as if it had had these limits from its start.
    const bool is_out_of_time =
        fit->last_step > 0 && step >= fit->last_step && fit->last_step != fit->most_steps;
    if (asked.seconds != fit->seconds || (asked.most_steps != fit->most_steps && !is_out_of_time))
      fit = asked;
    if (fit->last_step == 0 && fit->spent >= fit->seconds) fit->last_step = step;
    spent_before_ = fit->spent;
  }
  record.has_stalled = false;
  next_.last_step = LastStep(settings, fit);
}

Limits Course::limits() const {
  Limits left = limits_;
  if (const std::optional<TimeFit>& fit = record_.fit) left.seconds = std::max(fit->seconds - Spent(), 0.0);
  return left;
}

std::string Course::Describe(int64_t step) const {
  const std::optional<TimeFit>& fit = record_.fit;
  if (!fit) return last_step() > 0 ? fmt::format("{} steps", last_step() - step) : "until stopped";
  const std::string whole = Duration(fit->seconds);
  return fmt::format("for {}{}, with the schedule fitted to that,",
                     spent_before_ > 0
                         ? fmt::format("the {} left of {}", Duration(fit->seconds - spent_before_), whole)
                         : whole,
                     fit->most_steps > 0 ? fmt::format(" or until step {}", fit->most_steps) : "");
}

Findings Course::JudgeStart() const {
  const double start = Spent() - spent_before_;
  if (!record_.fit || 2 * start < record_.fit->seconds) return {};
  return {{Severity::kWarning, "time-short", "--time",
           fmt::format("getting ready has taken {} of the {}, which leaves little to train in",
                       Duration(start), Duration(record_.fit->seconds)),
           "Run this again with more --time. The records are not checked twice."}};
}

std::string Course::WhyOver() const {
  if (record_.has_stalled) {
    return fmt::format("The score has not risen in {}. Raise --patience to train on.",
                       Counted(limits_.patience.value(), "evaluation"));
  }
  if (record_.fit && last_step() != record_.fit->most_steps)
    return fmt::format("No time remains of {}. Raise --time to train on.", Duration(record_.fit->seconds));
  return fmt::format("No steps remain of {}. Raise --num_train_steps to train on.", last_step());
}

void Course::Settle(int64_t step) {
  if (std::optional<TimeFit>& fit = record_.fit; fit && team_.is_primary() && !IsOver(step)) {
    Refit(step, *fit);
    next_ = {fit->LastStep(), fit->Position(step, length_) - step};
  }
  team_.Broadcast(std::as_writable_bytes(std::span(&next_, 1)), 0);
}

// The first step meets fresh memory, and gives the pace only until there is another.
void Course::Refit(int64_t step, TimeFit& fit) {
  const int64_t done = step - first_step_;
  Clock();
  if (done > 0)
    fit.Refit(step, length_, since_timed_.Seconds() / static_cast<double>(std::max<int64_t>(done - 1, 1)),
              closing_);
  if (done <= 1) since_timed_ = {};
}

void Course::Weigh(int64_t step, int64_t stale_evaluations) {
  if (!limits_.patience || stale_evaluations < *limits_.patience || IsOver(step)) return;
  record_.has_stalled = true;
  next_.last_step = step;
}

void Course::Clock() {
  if (record_.fit) record_.fit->spent = Spent();
}

bool HasEnded(const TrainSettings& settings, const std::optional<RunRecord>& record, int64_t step) {
  const int64_t last = LastStep(settings, record ? record->fit : std::nullopt);
  return (record && record->has_stalled) || (last > 0 && step >= last);
}

}  // namespace boxwright
