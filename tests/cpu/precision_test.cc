// Whole passes in bf16.

#include <gtest/gtest.h>

#include "cpu/comparison.h"
#include "cpu/executor/device.h"

namespace boxwright::testing {
namespace {

// Each rounding is up to 1/256 of a value.
constexpr double kTolerance = 0.03;

// Every op that can store bf16, with no corner for rounding to take a value round.
Network SmoothNetwork() {
  Network net;
  const Value stem = net.Norm(net.Conv(net.Input({2, 13, 12, 3}), 19, {{3, 3}, 2}));
  const Value narrow = net.Norm(net.Depthwise(stem, {{3, 3}}), {.batch_statistics = false});
  const Value sum = net.Apply(op::Add{0.5F}, {stem, net.Bias(net.Conv(narrow, 19))});
  const Value coarse = net.Depthwise(net.Depthwise(sum, {{3, 3}, 2}), {{5, 5}});
  const Value fine = net.Apply(op::Upsample{}, {net.Apply(op::AveragePool{{{3, 3}}}, {coarse}), sum});
  const Value joined = net.Apply(op::Dropout{0.8F}, {net.Apply(op::Concat{}, {fine, narrow})});
  net.Score(net.Conv(joined, 37, {{3, 3}}));
  net.Score(net.Apply(op::SpatialMean{}, {joined}));
  const Value boxes = net.Input({2, 1, 4}, {1, 2, 9, 8, 0, 3, 12, 11});
  net.Score(net.Conv(net.Apply(op::CropAndResize{3}, {sum, boxes, net.Input({2, 13, 12, 3})}), 5));
  return net;
}

TEST(Bfloat16Passes, AgreeWithTheTwinToTheirPrecision) {
  EXPECT_EQ(DisagreementInBfloat16(SmoothNetwork(), kTolerance), "");
  EXPECT_NE(DisagreementInBfloat16(SmoothNetwork(), 1e-4), "");
}

TEST(Bfloat16Passes, ClampAndPool) {
  Network net;
  const Value wide = net.Relu6(net.Norm(net.Conv(net.Input({2, 9, 9, 8}), 24)));
  const Value pooled =
      net.Apply(op::MaxPool{{{3, 3}, 2}}, {net.Relu(net.Bias(net.Depthwise(wide, {{3, 3}})))});
  net.Fetch(net.Conv(pooled, 7));
  EXPECT_EQ(DisagreementInBfloat16(net, kTolerance), "");
}

TEST(Bfloat16Passes, TakeLittleMoreThanHalfTheArena) {
  Network net;
  Value x = net.Input({4, 64, 64, 3});
  for (int layer = 0; layer < 8; ++layer) x = net.Relu(net.Norm(net.Conv(x, 32)));
  net.Score(net.Conv(x, 1));
  net.request.training = true;
  ThreadPool pool(1);
  const auto arena = [&](Precision precision) {
    return cpu::MakeDevice(pool, {.precision = precision})
        ->Compile(net.graph, net.request)
        ->footprint()
        .arena;
  };
  EXPECT_LT(arena(Precision::kBf16), arena(Precision::kF32) * 55 / 100);
}

}  // namespace
}  // namespace boxwright::testing
