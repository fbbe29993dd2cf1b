// What the LibTorch executor must do beyond agreeing with the twin.

#include <gmock/gmock.h>

#include <cmath>
#include <cstdlib>

#include "config/job.h"
#include "cpu/comparison.h"
#include "support/errors.h"
#include "support/files.h"
#include "support/listener.h"
#include "train/rig.h"

namespace boxwright::testing {
namespace {

using ::testing::HasSubstr;

const Gpu& TestGpu() {
  static const Gpu kGpu = [] {
    const char* device = std::getenv("BOXWRIGHT_TEST_DEVICE");
    Listener listener;
    return ChooseGpu({device != nullptr ? device : "torch-cpu"}, listener).value();
  }();
  return kGpu;
}

[[maybe_unused]] const bool kIsInstalled = [] {
  make_other_device = [](ThreadPool& pool, Precision precision) {
    return TestGpu().MakeDevice(pool, precision);
  };
  return true;
}();

class TorchExecutor : public ::testing::Test, protected Network {
 protected:
  std::unique_ptr<Executor> Compile() {
    request.training = true;
    return device_->Compile(graph, request);
  }

  ThreadPool pool_{2};
  std::unique_ptr<Device> device_ = TestGpu().MakeDevice(pool_, Precision::kF32);
};

TEST_F(TorchExecutor, SeesAChangeToAnyOneWeight) {
  // Enough weights to be compared in several stretches.
  Score(Conv(Conv(Input({1, 1, 1, 512}), 512), 512));
  const auto executor = Compile();
  Numbers numbers = Draw(0);
  Outcome last = RunPass(*executor, request, numbers);
  for (const size_t index : {size_t{0}, numbers.weights.size() / 2, numbers.weights.size() - 1}) {
    EXPECT_TRUE(RunPass(*executor, request, numbers) == last);
    numbers.weights[index] += 1;
    const Outcome changed = RunPass(*executor, request, numbers);
    EXPECT_FALSE(changed == last);
    device_->Release();
    last = RunPass(*executor, request, numbers);
    EXPECT_TRUE(changed == last);
  }
}

TEST_F(TorchExecutor, BackwardAddsToTheGradients) {
  Score(Relu(Norm(Conv(Input({2, 5, 5, 3}), 4))));
  const auto executor = Compile();
  const Numbers numbers = Draw(0);
  std::vector<float> gradients = RunPass(*executor, request, numbers).gradients;
  std::vector<float> doubled = gradients;
  for (float& gradient : doubled) gradient *= 2;
  executor->Begin(numbers.weights, numbers.random);
  for (const auto& [value, values] : numbers.feeds) executor->Feed(value, values);
  executor->Backward(gradients);
  EXPECT_EQ(gradients, doubled);
}

// Mining changes the shares after it has fed them.
TEST_F(TorchExecutor, ReadsAFeedOnlyWhenItIsNeeded) {
  const Value x = Input({1, 1, 1, 2});
  const Value late = Input({1, 1, 1, 2});
  const Value activated = Fetch(Relu(x));
  const Value sum = Fetch(Apply(op::Add{10}, {activated, late}));
  const auto executor = Compile();
  const std::vector<float> values = {-1, 2};
  std::vector<float> changing(2);
  executor->Begin({}, Random(0));
  executor->Feed(x, values);
  executor->Feed(late, changing);
  changing[1] = executor->Fetch(activated)[1];
  const std::span<const float> result = executor->Fetch(sum);
  EXPECT_EQ(std::vector(result.begin(), result.end()), (std::vector<float>{0, 22}));
}

TEST_F(TorchExecutor, BatchNormOfOneValueMovesItsVarianceTowardsZero) {
  Score(Norm(Learned({1, 1, 1, 5})));
  EXPECT_EQ(Disagreement(*this), "");
}

TEST_F(TorchExecutor, ALabelBeyondTheClassesIsRefused) {
  Fetch(Apply(op::ClassLoss{}, {Input({1, 1, 8}), Input({1, 1, 1}, {8})}));
  EXPECT_THROW(RunOnce(*this, Draw(0)), std::logic_error);
}

TEST_F(TorchExecutor, ANanInTheInputReachesEveryLoss) {
  const Value image = Input({1, 3, 3, 4});
  const Value rows = Apply(op::JoinRows{4}, {image, image});
  const Value labels = Input({1, 9, 1}, std::vector<float>(9, 1));
  for (const Value x : {Relu(image), Relu6(image), Apply(op::MaxPool{{{3, 3}}}, {image}),
                        Apply(op::BoxLoss{}, {rows, Input({1, 9, 4}), labels}),
                        Apply(op::ClassLoss{SigmoidLoss{2}}, {rows, labels})}) {
    Score(x);
  }
  Numbers numbers = Draw(0);
  numbers.feeds[image][17] = NAN;
  const Outcome outcome = RunPass(*Compile(), request, numbers);
  for (const Value loss : request.losses) EXPECT_TRUE(std::isnan(outcome.results.at(loss)[0])) << loss;
}

TEST_F(TorchExecutor, Bfloat16ComesNearTheTwin) {
  const Value features = Norm(Depthwise(Conv(Input({2, 8, 8, 3}), 16, {{3, 3}, 2}), {{3, 3}}));
  const Value boxes = Input({2, 1, 4}, {0, 1, 7, 6, 2, 2, 5, 8});
  const Value crops = Apply(op::CropAndResize{3}, {features, boxes, Input({2, 8, 8, 3})});
  Score(Apply(op::JoinRows{4}, {features, Bias(Conv(Apply(op::AveragePool{{{3, 3}}}, {crops}), 8))}));
  EXPECT_EQ(DisagreementInBfloat16(*this, 0.05), "");
  EXPECT_NE(DisagreementInBfloat16(*this, 1e-4), "");
}

TEST_F(TorchExecutor, RunningOutOfMemoryNamesTheGpuAndSpoilsNothing) {
  if (TestGpu().kind != Gpu::Kind::kStandIn) GTEST_SKIP() << "a card is not held to its budget";
  Score(Relu(Conv(Input({1, 64, 64, 8}), 64)));
  const auto executor = Compile();
  const Outcome expected = RunPass(*executor, request, Draw(0));
  Gpu small = TestGpu();
  small.budget = 1 << 20;
  EXPECT_THAT(ErrorText([&] {
                RunPass(*small.MakeDevice(pool_, Precision::kF32)->Compile(graph, request), request, Draw(0));
              }),
              AllOf(HasSubstr("[out-of-gpu-memory]"), HasSubstr("not the host's")));
  TestGpu().MakeDevice(pool_, Precision::kF32);
  EXPECT_TRUE(RunPass(*executor, request, Draw(0)) == expected);
}

class GpuForecast : public ::testing::TestWithParam<const char*> {};

TEST_P(GpuForecast, IsWhatTheExecutorAllocates) {
  REQUIRE_SHARED();
  const Job job = LoadJob(SharedPath("parity/") + GetParam() + "/pipeline.config", "", Purpose::kTrain);
  constexpr int kImages = 2;
  constexpr Size kSize = {160, 160};
  Batch batch;
  batch.Reset(kImages, kSize);
  std::fill_n(batch.pixels.data(), batch.pixels.size(), 0.5F);
  for (Sample& sample : batch.samples) sample.true_size = kSize;
  for (const auto& [task, precision] : {std::pair(Task::kTrain, Precision::kF32),
                                        {Task::kTrain, Precision::kBf16},
                                        {Task::kEvaluate, Precision::kF32}}) {
    // The CPU kernels are slow in bf16.
    if (precision == Precision::kBf16 && GetParam() != std::string("ssd_mobilenet_v2")) continue;
    Rig rig(job.model, Dialect::kKeras, {.threads = 1, .precision = precision, .gpu = TestGpu()});
    Rig planned(job.model, Dialect::kKeras, {.threads = 1, .precision = precision, .gpu = PlannedGpu("", 0)});
    const int64_t forecast = planned.runner().Measure(task, kImages, kSize, std::nullopt).device.gpu;
    Pages weights(rig.graph().flat_size());
    // In inference the first pass peaks before it has made all the kernels.
    if (task != Task::kTrain) rig.runner().Forward(task, batch, weights.span(), Random(0));
    TestGpu().TakePeakBytes();
    const Runner::Pass pass = rig.runner().Forward(task, batch, weights.span(), Random(0));
    if (task == Task::kTrain) pass.executor.Backward(Pages(rig.graph().flat_size()).span());
    const int64_t peak = TestGpu().TakePeakBytes();
    EXPECT_LE(peak, TestGpu().BytesFor(forecast)) << Name(precision) << static_cast<int>(task);
    EXPECT_GE(peak, forecast * 85 / 100) << Name(precision) << static_cast<int>(task);
  }
}

INSTANTIATE_TEST_SUITE_P(Detectors, GpuForecast,
                         ::testing::Values("ssd_mobilenet_v2", "ssd_mobilenet_v2_fpnlite",
                                           "faster_rcnn_resnet50", "faster_rcnn_inception_resnet_v2"));

}  // namespace
}  // namespace boxwright::testing
