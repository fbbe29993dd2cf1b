#include "train/forecast.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ctime>
#include <iomanip>
#include <sstream>

#include "base/arithmetic.h"
#include "base/text.h"

namespace boxwright {

TimeForecast ForecastTime(const Job& job, const TrainOptions& options, int64_t done_steps, int64_t records,
                          double step_seconds, double evaluation_seconds) {
  TimeForecast forecast = {.step = step_seconds,
                           .epoch = step_seconds * static_cast<double>(records) / job.train.batch_size,
                           .evaluation = evaluation_seconds};
  int64_t last = job.train.steps;
  if (const std::optional<double> seconds = options.limits.seconds) {
    const int64_t every = options.EvalEveryN();
    const double each = step_seconds + (every > 0 ? evaluation_seconds / static_cast<double>(every) : 0);
    const double steps = std::max((*seconds - evaluation_seconds) / each, 1.0);
    last = std::min<int64_t>(done_steps + std::llround(steps), options.limits.most_steps.value_or(INT64_MAX));
  }
  if (last == 0) return forecast;
  forecast.steps = std::max<int64_t>(last - done_steps, 0);
  // At each multiple, and at the end.
  if (const int64_t every = options.EvalEveryN(); every > 0 && evaluation_seconds > 0)
    forecast.evaluations = std::max<int64_t>(DivideUp(last, every) - done_steps / every, 1);
  forecast.total = static_cast<double>(forecast.steps) * step_seconds +
                   static_cast<double>(forecast.evaluations) * evaluation_seconds;
  return forecast;
}

TimeForecast ForecastFromPart(const Job& job, const TrainOptions& options, const Preparation& prepared,
                              int64_t done_steps, double part_seconds) {
  const auto work = [&](Task task, const PassPlan& pass) {
    const Size size = LargestInput(job.model.resizer, 1);
    return prepared.rig.runner().Measure(task, pass.images, size, pass.arena_limit).device.work;
  };
  const MemoryPlan& memory = prepared.memory;
  double evaluation = 0;
  if (const std::optional<InputSurvey>& scored = prepared.evaluation_survey) {
    evaluation = part_seconds * work(Task::kEvaluate, memory.evaluation) / work(Task::kTrain, memory.pass) *
                 static_cast<double>(scored->length) / static_cast<double>(memory.evaluation.images);
  }
  const double step = part_seconds * static_cast<double>(prepared.rig.ShareOf(job.train.batch_size)) /
                      static_cast<double>(memory.pass.images);
  return ForecastTime(job, options, done_steps, prepared.survey.records, step, evaluation);
}

std::string ForecastLine(const TimeForecast& time) {
  const std::string line =
      fmt::format("Time: about {} a step and {} an epoch", Duration(time.step), Duration(time.epoch));
  if (!time.total) return line + ".";
  return fmt::format("{}; {} with {}, ending {}.", line, Duration(*time.total),
                     Counted(time.evaluations, "evaluation"), ClockTimeIn(*time.total));
}

std::string MemoryLine(const MemoryPlan& plan, int threads, int workers) {
  std::string line = fmt::format("Memory: about {} MiB of {}", MibNeeded(plan.use.peak()), plan.budget >> 20);
  if (plan.use.gpu > 0) line += fmt::format(", and {} MiB on the GPU", MibNeeded(plan.use.gpu));
  if (workers > 1) line += " for each worker";
  if (plan.pass.readers < std::min<int64_t>(threads, plan.pass.images))
    line += fmt::format(", with photos decoded {} at a time", plan.pass.readers);
  if (plan.pass.recomputed > 0) {
    line += fmt::format(", with activations recomputed for {:.0f}% more work",
                        std::ceil(100 * plan.pass.recomputed));
  }
  return line + ".";
}

std::string ClockTimeIn(double seconds) {
  constexpr double kDay = 24 * 3600;
  const std::time_t then = std::time(nullptr) + static_cast<std::time_t>(std::min(seconds, 1e6 * kDay));
  std::tm local{};
  std::ostringstream text;
  text << std::put_time(localtime_r(&then, &local), seconds < 180 * kDay ? "%a %d %b %H:%M" : "%d %b %Y");
  return text.str();
}

}  // namespace boxwright
