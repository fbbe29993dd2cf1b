#include "detection/centers.h"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <cmath>

namespace boxwright {
namespace {

constexpr Size kMap = {12, 20};

TEST(Centers, HeatFallsAwayFromACentreInItsClassAlone) {
  // 8 x 8 cells give a radius of 2, and so a deviation of 5/6.
  const Object object = {ToPixels({2 / 144.F, 4 / 400.F, 10 / 144.F, 12 / 400.F}, kMap), 2};
  std::vector<float> weights(Pixels(kMap) * 2);
  WeighCells({.classes = 2}, {&object, 1}, kMap, weights);
  const Center center = CenterOf(object.box, kMap);
  const auto at = [&](int down, int across, int id) {
    return weights[((center.y + down) * kMap.width + center.x + across) * 2 + id - 1];
  };
  EXPECT_EQ(at(0, 0, 2), -1);
  EXPECT_EQ(at(0, 0, 1), 1);
  EXPECT_NEAR(at(1, -1, 2), std::pow(1 - std::exp(-2 / (2 * 25 / 36.0)), 4), 1e-6);
  EXPECT_EQ(std::ranges::count(weights, -1), 1);
}

TEST(Centers, AnObjectOfNoKnownClassOrOfNoWeightLeavesNoHeat) {
  const std::vector<Object> objects = {{{0, 0, 1, 1}, 0}, {{0, 0, 1, 1}, 2}, {{0, 0, 1, 1}, 1, 0}};
  std::vector<float> weights(Pixels(kMap));
  WeighCells({}, objects, kMap, weights);
  EXPECT_THAT(weights, ::testing::Each(1));
}

RC_GTEST_PROP(Centers, ABoxComesBackFromItsOwnTargets, ()) {
  const auto edges = [] {
    return std::minmax({*rc::gen::inRange(0, 101) / 100.F, *rc::gen::inRange(0, 101) / 100.F});
  };
  const auto [top, bottom] = edges();
  const auto [left, right] = edges();
  const Center center = CenterOf({top, left, bottom, right}, kMap);
  const size_t cell = center.y * kMap.width + center.x;
  std::vector<float> scores(Pixels(kMap)), sizes(2 * Pixels(kMap)), offsets(sizes);
  scores.at(cell) = 0.5F;
  std::ranges::copy(center.size, &sizes[2 * cell]);
  std::ranges::copy(center.offset, &offsets[2 * cell]);
  const std::vector<Detection> found =
      FindPeaks({}, {kMap, scores, sizes, offsets}, ToPixels({0, 0, 1, 1}, kMap));
  RC_ASSERT(found.size() == 1U);
  const Box& box = found[0].box;
  for (const float error : {box.ymin - top, box.xmin - left, box.ymax - bottom, box.xmax - right})
    RC_ASSERT(std::abs(error) < 1e-5F);
}

}  // namespace
}  // namespace boxwright
