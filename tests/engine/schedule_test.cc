#include "engine/schedule.h"

#include <gmock/gmock.h>

namespace boxwright {
namespace {

void ExpectRates(const Schedule& schedule, const std::vector<std::pair<int64_t, float>>& rates) {
  for (const auto& [step, rate] : rates) EXPECT_NEAR(RateAt(schedule, step), rate, 1e-6) << "step " << step;
}

TEST(Schedule, CosineWarmsUpHoldsAndFallsToZero) {
  ExpectRates(
      CosineRate{.base = 1, .total_steps = 130, .warm_up = 0.2F, .warm_up_steps = 10, .hold_steps = 20},
      {{0, 0.2F}, {5, 0.6F}, {10, 1}, {30, 1}, {80, 0.5F}, {130, 0}, {230, 0}});
}

TEST(Schedule, ExponentialCountsFromTheBurnInAndStopsAtItsFloor) {
  ExponentialRate rate = {1, 10, 0.25F, true, 0.5F, 4, 0.01F};
  ExpectRates(rate, {{3, 0.5F}, {4, 1}, {13, 1}, {14, 0.25F}, {1'000'000'000'000, 0.01F}});
  rate.staircase = false;
  ExpectRates(rate, {{9, 0.5F}});
}

TEST(Schedule, AManualRateAppliesFromItsStep) {
  ExpectRates(ManualRate{0.1F, {{10, 0.5F}, {20, 0.2F}}}, {{9, 0.1F}, {10, 0.5F}, {19, 0.5F}, {99, 0.2F}});
  ExpectRates(ManualRate{0.1F, {{10, 0.5F}}, true}, {{0, 0.1F}, {5, 0.3F}, {10, 0.5F}});
  ExpectRates(ManualRate{0.1F, {{0, 0.5F}}, true}, {{0, 0.5F}});
}

}  // namespace
}  // namespace boxwright
