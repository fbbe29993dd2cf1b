#include "graph/variable.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "graph/graph.h"

namespace boxwright {
namespace {

using enum Initializer::Kind;
using enum Initializer::Fan;

std::vector<float> Draw(const Initializer& initializer, const Shape& shape, uint64_t seed = 1) {
  std::vector<float> values(ElementCount(shape));
  Initialize({.shape = shape, .initializer = initializer}, Random(seed), values);
  return values;
}

// `reach` is the furthest from the mean that values go, in deviations.
void ExpectSpread(const std::vector<float>& values, double mean, double deviation, double reach,
                  double slack = 0.02) {
  double sum = 0;
  double squares = 0;
  double furthest = 0;
  for (const float value : values) {
    const double z = (value - mean) / deviation;
    sum += z;
    squares += z * z;
    furthest = std::max(furthest, std::abs(z));
  }
  EXPECT_NEAR(sum / values.size(), 0, 0.02);
  EXPECT_NEAR(std::sqrt(squares / values.size()), 1, 0.015);
  EXPECT_NEAR(furthest, reach, slack);
}

// Its fans are 9 * 32 and 9 * 128.
const Shape kKernel = {3, 3, 32, 128};
constexpr double kTruncated = 0.8796;

TEST(Initialize, Constant) { EXPECT_THAT(Draw(Initializer::Constant(-4.6F), {5}), ::testing::Each(-4.6F)); }

TEST(Initialize, Normal) { ExpectSpread(Draw({kNormal, 3, 0.01F}, kKernel), 3, 0.01, 4.5, 1); }

TEST(Initialize, TruncatedNormalLosesSomeOfItsDeviation) {
  ExpectSpread(Draw({kTruncatedNormal, 1, 0.03F}, kKernel), 1, 0.03 * kTruncated, 2 / kTruncated);
}

TEST(Initialize, TheDefaultIsGlorotUniform) {
  ExpectSpread(Draw({}, kKernel), 0, std::sqrt(2.0 / (9 * 32 + 9 * 128)), std::sqrt(3));
  ExpectSpread(Draw({}, {300, 100}), 0, std::sqrt(2.0 / 400), std::sqrt(3));
  ExpectSpread(Draw({}, {3, 3, 4000, 1}), 0, std::sqrt(2.0 / (9 * 4000 + 9)), std::sqrt(3));
}

TEST(Initialize, ScaledTruncatedNormalKeepsItsVariance) {
  ExpectSpread(Draw({.kind = kScaledTruncatedNormal, .factor = 2, .fan = kIn}, kKernel), 0,
               std::sqrt(2.0 / (9 * 32)), 2 / kTruncated);
  ExpectSpread(Draw({.kind = kScaledTruncatedNormal, .fan = kOut}, kKernel), 0, std::sqrt(1.0 / (9 * 128)),
               2 / kTruncated);
}

TEST(Initialize, DependsOnlyOnTheSeed) {
  EXPECT_EQ(Draw({}, {4, 4}, 1), Draw({}, {4, 4}, 1));
  EXPECT_NE(Draw({}, {4, 4}, 1), Draw({}, {4, 4}, 2));
}

TEST(Variables, StartOnCacheLinesAndAreSharedByPath) {
  Graph graph;
  const VariableId first = graph.AddVariable({.path = "a", .shape = {17}});
  const VariableId second = graph.AddVariable({.path = "b", .shape = {3}});
  EXPECT_EQ(graph.AddVariable({.path = "a", .shape = {17}}), first);
  EXPECT_EQ(graph.variables()[second].offset, 32);
  EXPECT_EQ(graph.flat_size(), 48);
  EXPECT_THROW(graph.AddVariable({.path = "a", .shape = {18}}), std::logic_error);
  graph.SetPath(first, "c");
  EXPECT_EQ(graph.AddVariable({.path = "c", .shape = {17}}), first);
  EXPECT_THROW(graph.SetPath(second, "c"), std::logic_error);
}

TEST(Variables, FreezingLeavesAStatisticAsItIs) {
  Graph graph;
  graph.Freeze(graph.AddVariable({.path = "kernel", .shape = {1}}));
  graph.Freeze(graph.AddVariable({.path = "mean", .shape = {1}, .role = Variable::Role::kStatistic}));
  EXPECT_EQ(graph.variables()[0].role, Variable::Role::kFrozen);
  EXPECT_EQ(graph.variables()[1].role, Variable::Role::kStatistic);
}

}  // namespace
}  // namespace boxwright
