#include "engine/time_fit.h"

#include <gmock/gmock.h>

#include "base/random.h"

namespace boxwright {
namespace {

// The machine changes its speed now and then, and the pace that is known lags behind.
TEST(TimeFit, EndsOnTimeAndAtTheEndOfTheScheduleWithoutTurningBack) {
  for (int seed = 0; seed < 200; ++seed) {
    Random random(seed);
    const int64_t length = 100 + static_cast<int64_t>(random.Uniform(0, 1e5));
    const double usual = random.Uniform(0.05F, 3);
    TimeFit fit = {.seconds = 600};
    double seconds_a_step = usual;
    int64_t step = 0;
    for (int64_t position = 0; fit.last_step == 0 || step < fit.last_step;) {
      ASSERT_GE(fit.Position(step, length), position) << "seed " << seed;
      position = fit.Position(step, length);
      if (random.Uniform(0, 100) < seconds_a_step) seconds_a_step = usual * random.Uniform(0.7F, 1.5F);
      fit.spent += seconds_a_step;
      ++step;
      if (step != fit.last_step) fit.Refit(step, length, fit.spent / static_cast<double>(step), 5);
    }
    EXPECT_NEAR(fit.spent + 5, 600, 18) << "seed " << seed;
    EXPECT_GE(fit.Position(step, length), length - 1) << "seed " << seed;
  }
}

TEST(TimeFit, KeepsWithinALimitOfSteps) {
  TimeFit fit = {.seconds = 600, .most_steps = 20, .spent = 2};
  fit.Refit(2, 1000, 1, 0);
  EXPECT_EQ(fit.last_step, 20);
  EXPECT_EQ(fit.Position(10, 1000), 500);
}

TEST(TimeFit, EndsAfterOneMoreStepWhenTheTimeIsUp) {
  TimeFit fit = {.seconds = 1, .spent = 5};
  fit.Refit(1, 1000, 5, 0);
  EXPECT_EQ(fit.last_step, 2);
}

TEST(ScheduleLength, ReachesTheLowestRate) {
  const auto length = [](const Schedule& schedule) {
    return ScheduleLength({.steps = 100, .optimizer = {.schedule = schedule}});
  };
  EXPECT_EQ(length(CosineRate{.total_steps = 500}), 500);
  EXPECT_EQ(length(ManualRate{.changes = {{80, 0.1F}}}), 100);
  EXPECT_EQ(length(ManualRate{.changes = {{900, 0.1F}}}), 1001);
  EXPECT_EQ(length(ExponentialRate{}), 100);
}

}  // namespace
}  // namespace boxwright
