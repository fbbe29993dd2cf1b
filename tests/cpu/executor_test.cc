#include <gmock/gmock.h>

#include <cmath>
#include <stdexcept>

#include "cpu/comparison.h"
#include "cpu/executor/device.h"

namespace boxwright::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

Network Blocks(int count, int side) {
  Network net;
  Value x = net.Input({2, side, side, 16});
  for (int i = 0; i < count; ++i) x = net.Relu6(net.Norm(net.Conv(net.Depthwise(x, {{3, 3}}), 16)));
  net.Score(x);
  net.request.training = true;
  return net;
}

class CpuExecutor : public ::testing::Test {
 protected:
  std::unique_ptr<Executor> Compile(const Network& net) { return device_->Compile(net.graph, net.request); }

  ThreadPool pool_{2};
  std::unique_ptr<Device> device_ = cpu::MakeDevice(pool_, kManyParts);
};

TEST_F(CpuExecutor, PassesRepeatExactlyWhileAnotherExecutorGrowsTheArena) {
  const Network small = Blocks(2, 5);
  const Network large = Blocks(3, 12);
  const auto first = Compile(small);
  const auto second = Compile(large);
  const Outcome expected = RunPass(*first, small.request, small.Draw(0));
  EXPECT_TRUE(RunPass(*first, small.request, small.Draw(0)) == expected);
  EXPECT_FALSE(RunPass(*first, small.request, small.Draw(1)) == expected);
  RunPass(*second, large.request, large.Draw(0));
  EXPECT_TRUE(RunPass(*first, small.request, small.Draw(0)) == expected);
}

TEST_F(CpuExecutor, WeightsThatArePromisedToStayAreKeptUntilTheArenaIsLent) {
  Network net;
  const Value x = net.Input({1, 6, 5, 19});
  net.Fetch(
      net.Conv(net.Relu(net.Apply(op::Add{}, {x, net.Bias(net.Conv(net.Relu(net.Conv(x, 7)), 19))})), 3));
  const Numbers numbers = net.Draw(0);
  const Outcome expected = RunOnce(net, numbers);
  const auto other = Compile(net);
  net.request.same_weights = true;
  const auto executor = Compile(net);
  for (int pass = 0; pass < 5; ++pass) {
    EXPECT_TRUE(RunPass(*executor, net.request, numbers) == expected) << pass;
    if (pass == 2) RunPass(*other, net.request, net.Draw(1));
  }
  Numbers broken = numbers;
  std::ranges::fill(net.graph.variables().front().In(std::span(broken.weights)), 0.F);
  EXPECT_TRUE(RunPass(*executor, net.request, broken) == expected);
}

TEST_F(CpuExecutor, BackwardAddsToTheGradients) {
  const Network net = Blocks(2, 5);
  const Numbers numbers = net.Draw(0);
  const auto executor = Compile(net);
  std::vector<float> gradients = RunPass(*executor, net.request, numbers).gradients;
  std::vector<float> doubled = gradients;
  for (float& gradient : doubled) gradient *= 2;
  executor->Begin(numbers.weights, numbers.random);
  for (const auto& [value, values] : numbers.feeds) executor->Feed(value, values);
  executor->Backward(gradients);
  EXPECT_THAT(gradients, ::testing::Pointwise(::testing::FloatNear(1e-4F), doubled));
}

TEST_F(CpuExecutor, AFeedMayDependOnAnEarlierResult) {
  Network net;
  const Value x = net.Input({1, 1, 1, 2});
  const Value activated = net.Fetch(net.Relu(x));
  const Value late = net.Input({1, 1, 1, 2});
  const Value sum = net.Fetch(net.Apply(op::Add{10}, {activated, late}));
  const auto executor = Compile(net);
  const std::vector<float> values = {-1, 2};
  executor->Begin({}, Random(0));
  executor->Feed(x, values);
  executor->Feed(late, executor->Fetch(activated));
  const std::span<const float> result = executor->Fetch(sum);
  EXPECT_EQ(std::vector(result.begin(), result.end()), (std::vector<float>{0, 22}));
}

TEST_F(CpuExecutor, MisuseIsRefused) {
  const Network net = Blocks(1, 3);
  const Numbers numbers = net.Draw(0);
  const Value loss = net.request.losses[0];
  const auto executor = Compile(net);
  const auto refused = [](const char* why) { return ThrowsMessage<std::logic_error>(HasSubstr(why)); };
  const auto expect = [&](const std::function<void()>& misuse, const char* why) {
    EXPECT_THAT(misuse, refused(why));
  };
  expect([&] { executor->Begin({}, Random(0)); }, "weights do not fit");
  executor->Begin(numbers.weights, numbers.random);
  expect([&] { executor->Feed(0, {}); }, "wrong size");
  expect([&] { executor->Feed(1, {}); }, "not among the request's feeds");
  expect([&] { executor->Fetch(1); }, "not among the request's results");
  expect([&] { executor->Fetch(loss); }, "before its feed");
  expect([&] { executor->Backward({}); }, "gradients do not fit");
  const auto other = Compile(net);
  other->Begin(numbers.weights, numbers.random);
  expect([&] { executor->Fetch(loss); }, "another pass");
}

TEST_F(CpuExecutor, ALabelBeyondTheClassesIsRefused) {
  for (const bool of_boxes : {false, true}) {
    Network net;
    const Value predictions = net.Input({1, 1, 8});
    net.Fetch(of_boxes
                  ? net.Apply(op::BoxLoss{}, {predictions, net.Input({1, 1, 4}), net.Input({1, 1, 1}, {3})})
                  : net.Apply(op::ClassLoss{}, {predictions, net.Input({1, 1, 1}, {8})}));
    EXPECT_THROW(RunOnce(net, net.Draw(0)), std::logic_error);
  }
}

TEST_F(CpuExecutor, OnlyRawOutputsAreKeptAndOnlyForTraining) {
  const auto growth = [&](bool training) {
    Network shallow = Blocks(4, 32);
    Network deep = Blocks(5, 32);
    shallow.request.training = deep.request.training = training;
    return Compile(deep)->footprint().arena - Compile(shallow)->footprint().arena;
  };
  constexpr int64_t kLayerBytes = sizeof(float) * 2 * 32 * 32 * 16;
  EXPECT_EQ(growth(true), 2 * kLayerBytes);
  EXPECT_EQ(growth(false), 0);
}

TEST_F(CpuExecutor, RecomputesNoMoreThanTheLimitAsksFor) {
  Network net = Blocks(12, 16);
  const Footprint whole = Compile(net)->footprint();
  const Outcome expected = RunPass(*Compile(net), net.request, net.Draw(0));
  double recomputed = -1;
  for (const int percent : {100, 90, 70, 50}) {
    net.request.arena_limit = whole.arena * percent / 100;
    const auto executor = Compile(net);
    EXPECT_LE(executor->footprint().arena, *net.request.arena_limit);
    EXPECT_GT(executor->footprint().arena, whole.arena * (percent - 10) / 100);
    EXPECT_GT(executor->footprint().recomputed, recomputed);
    recomputed = executor->footprint().recomputed;
    EXPECT_EQ(recomputed == 0, percent == 100);
    EXPECT_TRUE(RunPass(*executor, net.request, net.Draw(0)) == expected) << percent;
  }
}

TEST_F(CpuExecutor, APassMayFollowARelease) {
  const Network net = Blocks(2, 5);
  const auto executor = Compile(net);
  const Outcome expected = RunPass(*executor, net.request, net.Draw(0));
  device_->Release();
  EXPECT_THROW(executor->Fetch(net.request.losses[0]), std::logic_error);
  EXPECT_TRUE(RunPass(*executor, net.request, net.Draw(0)) == expected);
}

TEST_F(CpuExecutor, TheProfileCountsEachLayerAndPhase) {
  Network net;
  const Value layer = net.Conv(net.Learned({2, 5, 5, 3}), 4, {{3, 3}});
  net.Score(net.Relu(layer));
  net.request.training = true;
  cpu::Profile profile;
  ThreadPool pool(2);
  RunPass(*cpu::MakeDevice(pool, kManyParts, &profile)->Compile(net.graph, net.request), net.request,
          net.Draw(0));

  const cpu::LayerCost cost = profile.layers.at(net.graph.nodes()[layer].layer);
  EXPECT_GT(cost.forward.seconds, 0);
  EXPECT_GT(cost.backward.seconds, 0);
  EXPECT_EQ(cost.forward.operations, 2 * 50 * 27 * 4);
  EXPECT_EQ(cost.backward.operations, 2 * cost.forward.operations);
  EXPECT_EQ(cost.bytes, 50 * 4 * sizeof(float));
  const cpu::PhaseCost backward = profile.phases.at("backward");
  EXPECT_EQ(backward.operations, cost.backward.operations + 2 * 50 * 3);
  EXPECT_GT(backward.narrow_seconds, 0);
  EXPECT_LT(backward.narrow_seconds, backward.seconds);
  EXPECT_GE(backward.bytes, 2 * cost.bytes);
  EXPECT_GT(profile.peak, 0);
}

// A run that has diverged must be noticed, wherever the NaN is.
TEST_F(CpuExecutor, ANanInTheInputReachesEveryLoss) {
  Network net;
  const Value image = net.Input({1, 3, 3, 4});
  const Value labels = net.Input({1, 9, 1}, std::vector<float>(9, 1));
  const Value rows = net.Apply(op::JoinRows{4}, {image, image});
  for (const Value x :
       {net.Relu(image), net.Relu6(net.Norm(net.Conv(image, 5))), net.Depthwise(image, {{3, 3}}),
        net.Apply(op::MaxPool{{{3, 3}, 1, 1, Padding::kValid}}, {image}),
        net.Apply(op::AveragePool{{{3, 3}, 2}}, {image}), net.Apply(op::Dropout{0.5F}, {image}),
        net.Apply(op::BoxLoss{}, {rows, net.Input({1, 9, 4}), labels}),
        net.Apply(op::ClassLoss{SigmoidLoss{2}}, {rows, labels}),
        net.Apply(op::ClassLoss{SoftmaxLoss{}}, {rows, labels})}) {
    net.Score(x);
  }
  net.request.training = true;
  const auto executor = Compile(net);
  for (int position = 0; position < 36; ++position) {
    Numbers numbers = net.Draw(0);
    numbers.feeds[image][position] = NAN;
    const Outcome outcome = RunPass(*executor, net.request, numbers);
    for (const Value loss : net.request.losses) {
      ASSERT_TRUE(std::isnan(outcome.results.at(loss)[0])) << position << " to " << loss << net.Describe();
    }
  }
}

}  // namespace
}  // namespace boxwright::testing
