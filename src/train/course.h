#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/stopwatch.h"
#include "engine/run_record.h"
#include "workers/team.h"

namespace boxwright {

// What may end a run, besides its config.
struct Limits {
  std::optional<double> seconds;
  std::optional<int64_t> most_steps;  // For a run that goes by the clock.
  std::optional<int64_t> patience;    // In evaluations.
};

// When a run ends, and which rate each step takes. The primary worker decides for all.
class Course {
 public:
  // The record is that of the run, which is at `step`. It gets the fit.
  Course(const TrainSettings& settings, const Limits& limits, const Stopwatch& since_start, Team& team,
         int64_t step, RunRecord& record);

  // 0 if there is none, or it is not known yet.
  int64_t last_step() const { return next_.last_step; }
  bool IsOver(int64_t step) const { return last_step() > 0 && step >= last_step(); }
  // How far the schedule is ahead of the steps.
  int64_t lead() const { return next_.lead; }
  // With the time that is left.
  Limits limits() const;
  // "40 steps", "for 10 min".
  std::string Describe(int64_t step) const;
  // A warning if getting ready has taken much of the time.
  Findings JudgeStart() const;
  // And how to go on.
  std::string WhyOver() const;

  // Before each step, and on all workers together.
  void Settle(int64_t step);
  // Ends the run if so many evaluations without a gain are too many.
  void Weigh(int64_t step, int64_t stale_evaluations);
  // What the last evaluation and save will take.
  void ExpectClosing(double seconds) { closing_ = seconds; }
  // Puts the time that has been spent in the record.
  void Clock();

 private:
  struct Next {
    int64_t last_step = 0;
    int64_t lead = 0;
  };

  // Over all starts, and without the wait for other workers.
  double Spent() const { return spent_before_ + since_start_.Seconds() - team_.seconds_waited(); }
  void Refit(int64_t step, TimeFit& fit);

  int64_t length_;
  Limits limits_;
  const Stopwatch& since_start_;
  Team& team_;
  RunRecord& record_;
  int64_t first_step_;
  double spent_before_ = 0;
  double closing_ = 0;
  Stopwatch since_timed_;
  Next next_;
};

// Whether a run that saved this record at this step had reached its end.
bool HasEnded(const TrainSettings& settings, const std::optional<RunRecord>& record, int64_t step);

}  // namespace boxwright
