#include <gtest/gtest.h>

#include "cpu/comparison.h"

namespace boxwright::testing {
namespace {

using enum Padding;

struct Case {
  Shape input;
  Window window;
  int outputs = 5;
};

std::ostream& operator<<(std::ostream& out, const Case& test) {
  const Window& window = test.window;
  return out << ToString(test.input) << " under " << window.size.height << "x" << window.size.width
             << ", stride " << window.stride << ", dilation " << window.dilation << ", padding "
             << static_cast<int>(window.padding);
}

std::vector<Case> Cases() {
  return {
      {{2, 5, 7, 17}, {{1, 1}}, 33},
      {{1, 1, 1, 1}, {{1, 1}}, 1},
      {{3, 1, 1, 70}, {{1, 1}}, 67},
      {{2, 7, 6, 33}, {{1, 1}, 2}, 3},
      {{1, 8, 7, 9}, {{1, 1}, 3, 1, kValid}},
      {{3, 11, 5, 3}, {{3, 3}}, 17},
      {{2, 1, 1, 17}, {{3, 3}}},
      {{2, 1, 1, 3}, {{3, 3}, 2}},
      {{1, 9, 1, 1}, {{3, 3}}, 1},
      {{3, 12, 8, 3}, {{3, 3}, 2}},
      {{2, 7, 9, 33}, {{3, 3}, 2}, 18},
      {{2, 8, 6, 8}, {{3, 3}, 2, 1, kSymmetric}},
      {{2, 8, 9, 17}, {{3, 3}, 2, 1, kValid}},
      {{3, 3, 3, 16}, {{3, 3}, 1, 1, kValid}},
      {{1, 10, 11, 3}, {{3, 3}, 3}},
      {{2, 6, 7, 9}, {{2, 2}, 2, 1, kValid}},
      {{1, 5, 6, 9}, {{2, 2}, 1}},
      {{2, 17, 7, 9}, {{3, 3}, 1, 2}},
      {{1, 9, 8, 3}, {{3, 3}, 2, 2}},
      {{1, 11, 10, 3}, {{3, 3}, 2, 3, kValid}},
      {{2, 7, 8, 1}, {{3, 3}, 3, 2, kSymmetric}},
      {{3, 3, 2, 17}, {{3, 3}, 1, 4}},
      {{2, 6, 9, 3}, {{5, 5}}},
      {{1, 9, 12, 8}, {{5, 5}, 3, 1, kValid}},
      {{2, 2, 3, 9}, {{5, 5}, 2, 4}},
      {{2, 12, 13, 3}, {{7, 7}, 2, 1, kSymmetric}},
      {{1, 4, 5, 1}, {{7, 7}}},
      {{2, 4, 9, 17}, {{1, 7}}},
      {{2, 9, 4, 17}, {{7, 1}}},
      {{1, 9, 5, 8}, {{7, 1}, 2, 1, kValid}},
      {{3, 4, 5, 33}, {{1, 3}, 1, 2}},
      {{1, 2, 87, 9}, {{3, 3}}},
      {{1, 7, 9, 70}, {{1, 1}}, 75},
      {{2, 9, 9, 40}, {{3, 3}, 2}, 50},
      {{1, 3, 85, 3}, {{3, 3}, 2}},
  };
}

class Windows : public ::testing::TestWithParam<Case> {
 protected:
  // Reads a plain input, and one with an epilogue; gives a plain output, and one with an epilogue.
  void ScoreBothWays(Value layer) {
    net_.Score(layer);
    net_.Score(net_.Norm(net_.Share(layer, net_.Relu6(net_.Bias(net_.Learned(GetParam().input))))));
  }
  Value Learned() { return net_.Learned(GetParam().input); }

  Network net_;
};

TEST_P(Windows, Conv) {
  const Value layer = net_.Conv(Learned(), GetParam().outputs, GetParam().window);
  ScoreBothWays(layer);
  // With a gradient that has zeros, the kernel's is found the other way round.
  net_.Score(net_.Relu(net_.Bias(net_.Share(layer, Learned()))));
  // A first layer has only its kernel's gradient to find.
  net_.Score(net_.Share(layer, net_.Input(GetParam().input)));
  EXPECT_EQ(Disagreement(net_), "");
}

TEST_P(Windows, DepthwiseAndPools) {
  ScoreBothWays(net_.Depthwise(Learned(), GetParam().window));
  ScoreBothWays(net_.Apply(op::MaxPool{GetParam().window}, {Learned()}));
  ScoreBothWays(net_.Apply(op::AveragePool{GetParam().window}, {Learned()}));
  net_.Score(net_.Depthwise(net_.Input(GetParam().input), GetParam().window));
  // In inference an expansion is made inside the depthwise layer.
  const Value wide = net_.Relu6(net_.Norm(net_.Conv(net_.Bias(Learned()), GetParam().outputs), {false}));
  net_.Score(net_.Relu(net_.Bias(net_.Depthwise(wide, GetParam().window))));
  EXPECT_EQ(Disagreement(net_), "");
}

INSTANTIATE_TEST_SUITE_P(Twin, Windows, ::testing::ValuesIn(Cases()));

class WideWindows : public ::testing::TestWithParam<Case> {};

TEST_P(WideWindows, Conv) {
  Network net;
  const Value x = net.Relu(net.Norm(net.Learned(GetParam().input)));
  net.Score(net.Relu6(net.Norm(net.Conv(x, GetParam().outputs, GetParam().window))));
  EXPECT_EQ(Disagreement(net), "");
}

INSTANTIATE_TEST_SUITE_P(
    Twin, WideWindows,
    ::testing::Values(Case{{3, 4, 4, 48}, {{3, 3}}, 48}, Case{{1, 13, 13, 32}, {{3, 3}}, 32},
                      Case{{2, 5, 7, 33}, {{3, 3}}, 47}, Case{{1, 8, 10, 40}, {{3, 3}, 1, 1, kValid}, 32},
                      Case{{1, 9, 6, 32}, {{3, 3}, 1, 2}, 35}, Case{{1, 3, 3, 260}, {{1, 1}}, 270}));

TEST(MaxPool, TheFirstOfEqualMaximaGetsTheGradient) {
  Network net;
  // Each pixel's sum is the same, but comes from its own weight.
  const Value x = net.Conv(net.Input({1, 2, 2, 4}, {1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1}), 1);
  net.request.losses = {net.Apply(op::MaxPool{{{2, 2}, 2}}, {x})};
  net.request.training = true;
  Numbers numbers = net.Draw(0);
  std::ranges::copy(std::vector<float>{1, 2, 2, 2}, numbers.weights.begin());
  std::vector<float> gradients = RunOnce(net, numbers).gradients;
  gradients.resize(4);
  EXPECT_EQ(gradients, (std::vector<float>{0, 1, 0, 0}));
}

}  // namespace
}  // namespace boxwright::testing
