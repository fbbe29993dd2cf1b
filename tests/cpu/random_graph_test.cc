#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "cpu/comparison.h"
#include "graph/shapes.h"

namespace boxwright::testing {
namespace {

// From `low` to `high`, both included.
int Pick(int low, int high) { return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(low, high + 1)); }
bool OneIn(int count) { return Pick(1, count) == count; }
int PickFrom(const std::vector<int>& choices) {
  return choices[Pick(0, static_cast<int>(choices.size()) - 1)];
}
int PickChannels() { return PickFrom({1, 3, 8, 17, 33}); }

Window PickWindow(const Shape& input) {
  Window window = {{PickFrom({1, 3, 3, 5}), PickFrom({1, 3, 3, 7})},
                   PickFrom({1, 1, 2, 3}),
                   PickFrom({1, 1, 2, 4}),
                   static_cast<Padding>(Pick(0, 2))};
  const Size output = window.Output(SizeOf(input));
  if (output.height == 0 || output.width == 0) window.padding = Padding::kSame;
  return window;
}

class RandomGraph {
 public:
  RandomGraph() {
    values_ = {net_.Input({Pick(1, 3), Pick(1, 9), Pick(1, 9), PickChannels()})};
    for (int count = Pick(1, 12); count > 0; --count) {
      const Value value = Grow(OneIn(3) ? PickFrom(values_) : values_.back());
      values_.push_back(value);
      if (OneIn(6)) net_.Freeze(value);
      if (OneIn(6)) net_.Fetch(value);
      if (OneIn(6)) net_.Score(value);
      if (OneIn(20)) net_.Feed(value);
    }
    net_.Score(values_.back());
  }

  const Network& network() const { return net_; }

 private:
  // A value of the same height and width, which may be `x` itself.
  Value Partner(Value x, bool same_channels) const {
    std::vector<Value> partners;
    for (const Value other : values_) {
      if (SizeOf(net_.shape(other)) != SizeOf(net_.shape(x))) continue;
      if (!same_channels || net_.shape(other) == net_.shape(x)) partners.push_back(other);
    }
    return PickFrom(partners);
  }

  Value Grow(Value x) {
    const Shape shape = net_.shape(x);
    switch (Pick(0, 15)) {
      case 0:
        return net_.Bias(x);
      case 1:
      case 2:
      case 3:
        // The statistics of a few values magnify rounding.
        return net_.Norm(x, {shape[0] * shape[1] * shape[2] >= 8 && !OneIn(3), !OneIn(3), !OneIn(3)});
      case 4:
      case 5:
        return net_.Apply(op::Activation{static_cast<ActivationKind>(Pick(0, 2))}, {x});
      case 6:
        if (OneIn(2))
          return net_.Depthwise(net_.Relu6(net_.Bias(net_.Conv(x, PickChannels()))), {{3, 3}, Pick(1, 2)});
        return net_.Depthwise(x, PickWindow(shape));
      case 7:
        return net_.Apply(OneIn(2) ? Op(op::MaxPool{PickWindow(shape)}) : op::AveragePool{PickWindow(shape)},
                          {x});
      case 8:
        if (OneIn(2)) {
          const Value branch = net_.Conv(Partner(x, false), static_cast<int>(shape.back()));
          return net_.Relu(net_.Apply(op::Add{}, {x, net_.Norm(branch, {false, !OneIn(3), !OneIn(3)})}));
        }
        [[fallthrough]];
      case 9:
        return net_.Apply(op::Add{OneIn(2) ? 1 : 0.3F}, {x, Partner(x, true)});
      case 10:
        if (OneIn(2)) return net_.Conv(net_.Apply(op::Concat{}, {x, Partner(x, false)}), PickChannels());
        return net_.Apply(op::Concat{}, {Partner(x, false), x});
      case 11:
        return net_.Apply(PickFrom({0, 0, 1}) == 0 ? Op(op::Dropout{0.8F}) : op::SpatialMean{}, {x});
      case 12:
        return net_.Apply(op::Scores{ScoreKind::kIdentity}, {x});
      default: {
        const int channels = PickChannels();
        return net_.Conv(x, channels, OneIn(2) ? Window() : PickWindow(shape));
      }
    }
  }

  Network net_;
  std::vector<Value> values_;
};

TEST(RandomGraphs, AgreeWithTheTwin) {
  EXPECT_TRUE(rc::check([] {
    const std::string faults = Disagreement(RandomGraph().network());
    if (!faults.empty()) RC_FAIL(faults);
  }));
}

// Rounding takes values round corners, so only NaNs and differences between runs can be told here.
TEST(RandomGraphs, RepeatExactlyInBfloat16) {
  EXPECT_TRUE(rc::check([] {
    const std::string faults = DisagreementInBfloat16(RandomGraph().network(), 1e6);
    if (!faults.empty()) RC_FAIL(faults);
  }));
}

}  // namespace
}  // namespace boxwright::testing
