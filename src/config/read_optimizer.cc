#include "config/read_optimizer.h"

#include <fmt/format.h>

namespace boxwright::config {
namespace {

void Warn(const Section& schedule, std::string_view name, std::string_view cause, std::string fix) {
  schedule.Report(Severity::kWarning, "config-schedule", name, cause, std::move(fix));
}

void CheckWarmUp(const Section& schedule, std::string_view name, int64_t warm_up_steps, int64_t steps) {
  if (steps == 0 || warm_up_steps < steps) return;
  Warn(schedule, name,
       fmt::format("is {} and num_steps is {}, so the run ends before the rate has warmed up", warm_up_steps,
                   steps),
       "Lower it to about a tenth of the steps.");
}

ExponentialRate ReadExponential(const Section& schedule, int64_t steps) {
  const ExponentialRate rate = {.initial = schedule.Float("initial_learning_rate", kNotNegative),
                                .decay_steps = schedule.Count("decay_steps", 1),
                                .decay_factor = schedule.Float("decay_factor", kNotNegative),
                                .staircase = schedule.Bool("staircase"),
                                .burn_in = schedule.Float("burnin_learning_rate", kNotNegative),
                                .burn_in_steps = schedule.Count("burnin_steps"),
                                .minimum = schedule.Float("min_learning_rate", kNotNegative)};
  CheckWarmUp(schedule, "burnin_steps", rate.burn_in_steps, steps);
  return rate;
}

ManualRate ReadManual(const Section& schedule) {
  ManualRate rate = {.initial = schedule.Float("initial_learning_rate", kNotNegative),
                     .warm_up = schedule.Bool("warmup")};
  for (const Section& change : schedule.Children("schedule")) {
    const int64_t step = change.Count("step");
    if (!rate.changes.empty() && step <= rate.changes.back().step) {
      change.Reject("step", fmt::format("is {}, and follows step {}", step, rate.changes.back().step),
                    "Put the steps in rising order.");
    } else if (step == 0) {
      Warn(change, "step",
           "is 0, so initial_learning_rate is never used, and the original refuses this schedule",
           "Remove this entry, and give its rate to initial_learning_rate.");
    }
    rate.changes.push_back({step, change.Float("learning_rate", kNotNegative)});
  }
  if (rate.changes.empty())
    schedule.Reject("schedule", "is missing", "Add an entry, or use constant_learning_rate.");
  return rate;
}

CosineRate ReadCosine(const Section& schedule, int64_t steps) {
  const CosineRate rate = {.base = schedule.Float("learning_rate_base", kNotNegative),
                           .total_steps = schedule.Count("total_steps", 1),
                           .warm_up = schedule.Float("warmup_learning_rate", kNotNegative),
                           .warm_up_steps = schedule.Count("warmup_steps"),
                           .hold_steps = schedule.Count("hold_base_rate_steps")};
  if (rate.warm_up_steps + rate.hold_steps >= rate.total_steps) {
    schedule.Reject(
        "total_steps",
        fmt::format("is {}, which leaves no step after warmup_steps ({}) and hold_base_rate_steps ({})",
                    rate.total_steps, rate.warm_up_steps, rate.hold_steps),
        fmt::format("Lower warmup_steps to about {}, or raise total_steps.", rate.total_steps / 10));
  } else {
    CheckWarmUp(schedule, "warmup_steps", rate.warm_up_steps, steps);
  }
  if (rate.warm_up_steps > 0 && rate.warm_up > rate.base) {
    schedule.Reject("warmup_learning_rate",
                    fmt::format("is {}, above learning_rate_base ({})", rate.warm_up, rate.base),
                    "Lower it to learning_rate_base or less.");
  }
  if (steps > rate.total_steps) {
    Warn(
        schedule, "total_steps",
        fmt::format("is {} and num_steps is {}, so the last steps have a rate of 0", rate.total_steps, steps),
        "Give both the same value.");
  }
  return rate;
}

Schedule ReadSchedule(const Section& section, int64_t steps) {
  const std::string kind = section.Choice({"constant_learning_rate", "exponential_decay_learning_rate",
                                           "manual_step_learning_rate", "cosine_decay_learning_rate"});
  if (kind.empty()) return {};
  const Section schedule = section.Child(kind);
  if (kind == "exponential_decay_learning_rate") return ReadExponential(schedule, steps);
  if (kind == "manual_step_learning_rate") return ReadManual(schedule);
  if (kind == "cosine_decay_learning_rate") return ReadCosine(schedule, steps);
  return ConstantRate{schedule.Float("learning_rate", kNotNegative)};
}

}  // namespace

std::optional<float> ReadMovingAverageDecay(const Section& optimizer) {
  if (!optimizer.Bool("use_moving_average")) return std::nullopt;
  return optimizer.Float("moving_average_decay", kFraction);
}

OptimizerSettings ReadOptimizer(const Section& optimizer, int64_t steps) {
  OptimizerSettings settings;
  settings.moving_average_decay = ReadMovingAverageDecay(optimizer);
  const std::string kind = optimizer.Choice({"momentum_optimizer", "adam_optimizer", "rms_prop_optimizer"});
  if (kind.empty()) return settings;
  const Section method = optimizer.Child(kind);
  settings.schedule = ReadSchedule(method.Child("learning_rate"), steps);
  if (kind == "momentum_optimizer") {
    settings.method = Momentum{method.Float("momentum_optimizer_value", kFraction)};
  } else if (kind == "adam_optimizer") {
    settings.method = Adam{method.Float("epsilon", kPositive)};
  } else {
    settings.method = RmsProp{method.Float("momentum_optimizer_value", kFraction),
                              method.Float("decay", kNotNegative), method.Float("epsilon", kPositive)};
  }
  return settings;
}

}  // namespace boxwright::config
