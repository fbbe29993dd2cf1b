// The shapes of graph that decide what is fused, copied, kept and added to.

#include <gtest/gtest.h>

#include "cpu/comparison.h"

namespace boxwright::testing {
namespace {

constexpr Window kThree = {{3, 3}};

class Fusion : public ::testing::Test, protected Network {
 protected:
  Value Layer() { return Conv(Learned({2, 5, 3, 3}), 17); }
  Value Block(Value x) { return Relu6(Norm(Conv(x, 17, kThree))); }
  Value Add(Value a, Value b, float scale = 1) { return Apply(op::Add{scale}, {a, b}); }
  void FreezeAllSoFar() {
    for (Value value = 0; value < std::ssize(graph.nodes()); ++value) Freeze(value);
  }
  std::string Faults() const { return Disagreement(*this); }
};

TEST_F(Fusion, EveryEpilogue) {
  for (const auto kind : {ActivationKind::kNone, ActivationKind::kRelu, ActivationKind::kRelu6}) {
    const auto finish = [&](Value x) { Score(Conv(Apply(op::Activation{kind}, {x}), 3)); };
    finish(Layer());
    finish(Bias(Layer()));
    for (int bits = 0; bits < 8; ++bits)
      finish(Norm(Layer(), {(bits & 1) != 0, (bits & 2) != 0, (bits & 4) != 0}));
  }
  EXPECT_EQ(Faults(), "");
}

TEST_F(Fusion, ChainsThatOneEpilogueCannotHold) {
  Score(Relu(Norm(Bias(Layer()))));
  Score(Relu(Norm(Bias(Layer()), {.batch_statistics = false})));
  Score(Bias(Norm(Layer())));
  Score(Bias(Bias(Layer())));
  Score(Norm(Norm(Layer())));
  Score(Norm(Relu(Layer())));
  Score(Relu6(Relu(Bias(Layer()))));
  Score(Bias(Apply(op::Activation{ActivationKind::kNone}, {Layer()})));
  EXPECT_EQ(Faults(), "");
}

TEST_F(Fusion, AnEpilogueOnAnInput) {
  const Value x = Input({2, 5, 3, 17});
  Score(Relu(Norm(x)));
  Score(Bias(x));
  Score(Conv(Relu6(x), 3));
  EXPECT_EQ(Faults(), "");
}

TEST_F(Fusion, AnEpilogueBeforeAndAfterEveryStep) {
  const auto activated = [&] { return Relu6(Norm(Conv(Learned({3, 4, 5, 3}), 6))); };
  const auto finish = [&](const Op& op, const std::vector<Value>& inputs) {
    Score(Relu(Norm(Apply(op, inputs))));
  };
  finish(op::Add{0.17F}, {activated(), activated()});
  finish(op::Concat{}, {activated(), Input({3, 4, 5, 1}), activated()});
  finish(op::Dropout{0.7F}, {activated()});
  finish(op::SpatialMean{}, {activated()});
  finish(op::Upsample{}, {activated(), Input({3, 7, 10, 1})});
  finish(op::JoinRows{3}, {Input({3, 1, 1, 1}), activated(), activated()});
  finish(op::Columns{{1, 2, 3, 4}}, {activated()});
  finish(op::Scores{ScoreKind::kIdentity}, {activated()});
  EXPECT_EQ(Faults(), "");
}

TEST_F(Fusion, EachStageOfALayerHasOtherReaders) {
  const Value raw = Layer();
  Score(raw);
  const Value normalized = Norm(raw);
  const Value activated = Relu6(normalized);
  Score(Depthwise(normalized, kThree));
  Score(Conv(activated, 3, {{1, 1}, 2}));
  Score(Apply(op::MaxPool{kThree}, {activated}));
  Score(Conv(activated, 3, {{1, 1}, 3}));
  Score(Relu(Bias(raw)));
  EXPECT_EQ(Faults(), "");
}

TEST_F(Fusion, ResultsThatAreAlsoRead) {
  Score(Block(Fetch(Relu6(Norm(Layer())))));
  Score(Relu6(Fetch(Norm(Layer()))));
  Score(Relu6(Norm(Fetch(Layer()))));
  Score(Fetch(Relu(Fetch(Bias(Fetch(Layer()))))));
  EXPECT_EQ(Faults(), "");
}

TEST_F(Fusion, ResultsThatNoLossDependsOn) {
  const Value trunk = Block(Layer());
  Fetch(Block(trunk));
  Score(Block(trunk));
  Fetch(Relu(Bias(trunk)));
  Fetch(Input({1, 3}));
  EXPECT_EQ(Faults(), "");
}

TEST_F(Fusion, APlainCopyForAReaderThatGivesNoGradient) {
  const Value read_before = Bias(Layer());
  Score(read_before);
  Fetch(Apply(op::Scores{ScoreKind::kSigmoid}, {read_before}));
  const Value read_after = Bias(Layer());
  Fetch(Apply(op::Scores{ScoreKind::kSigmoid}, {read_after}));
  Score(read_after);
  EXPECT_EQ(Faults(), "");
}

TEST_F(Fusion, GradientsFromFusedAndPlainReaders) {
  const Value x = Relu6(Norm(Conv(Layer(), 1)));
  Score(Block(x));
  request.losses.push_back(Apply(op::WeightedSum{0.1F}, {x, Input(shape(x))}));
  Score(Block(x));
  EXPECT_EQ(Faults(), "");
}

TEST_F(Fusion, OneTensorGivenTwice) {
  for (const Value x : {Layer(), Relu6(Norm(Layer()))}) {
    Score(Add(x, x));
    Score(Apply(op::Concat{}, {x, x, x}));
    Score(Apply(op::JoinRows{17}, {x, x, x}));
    Score(Add(x, x, 0.2F));
  }
  EXPECT_EQ(Faults(), "");
}

TEST_F(Fusion, ResidualBlocks) {
  Value x = Norm(Layer());
  for (int block = 0; block < 3; ++block)
    x = Add(x, Norm(Conv(Relu6(Norm(Depthwise(Block(x), kThree))), 17)));
  Score(Relu(x));
  EXPECT_EQ(Faults(), "");
}

TEST_F(Fusion, SharedVariables) {
  const Value tower = Conv(Layer(), 17, kThree);
  const Value norm = Norm(tower);
  const Value head = Bias(Depthwise(Relu6(norm), kThree));
  Score(head);
  const Value small = Learned({2, 2, 3, 17});
  Score(Share(head, Share(head - 1, Relu6(Norm(Share(tower, small))))));
  Score(Share(tower, Share(norm, Share(tower, small))));
  EXPECT_EQ(Faults(), "");
}

TEST_F(Fusion, FrozenLayersBelowTheFirstTrainedOne) {
  const Value frozen = Conv(Block(Layer()), 17);
  const Value activated = Relu(Norm(Depthwise(frozen, kThree)));
  const Value only_normalized = Conv(activated, 5);
  const Value only_biased = Depthwise(activated, kThree);
  FreezeAllSoFar();
  Score(Relu(Norm(only_normalized)));
  Score(Relu(Bias(only_biased)));
  Score(Norm(frozen));
  Score(Add(activated, Block(activated)));
  EXPECT_EQ(Faults(), "");
}

TEST_F(Fusion, FrozenLayersAboveATrainedOne) {
  const Value bottom = Block(Layer());
  const Value top = Bias(Depthwise(Relu(Norm(Conv(Block(bottom), 9, {{3, 3}, 2}))), kThree));
  for (Value value = bottom + 1; value <= top; ++value) Freeze(value);
  Score(top);
  EXPECT_EQ(Faults(), "");
}

TEST_F(Fusion, NothingToLearn) {
  Score(Block(Layer()));
  FreezeAllSoFar();
  EXPECT_EQ(Faults(), "");
}

TEST_F(Fusion, AFedValueIsCutOffFromItsInputs) {
  for (int stage = 0; stage < 3; ++stage) {
    const Value activated = Block(Block(Layer()));
    Feed(activated - stage);
    Score(Block(activated));
  }
  EXPECT_EQ(Faults(), "");
}

TEST_F(Fusion, LossesThatAreAlsoRead) {
  const Value first = Score(Block(Layer()));
  const Value second = Score(Layer());
  request.losses.push_back(Relu6(Bias(Add(first, second, 0.5F))));
  EXPECT_EQ(Faults(), "");
}

TEST_F(Fusion, BatchNormKeepsASmallVarianceBesideALargeMean) {
  std::vector<float> values(600);
  for (size_t i = 0; i < values.size(); ++i) values[i] = 100 + static_cast<float>(i % 7) / 4;
  Score(Norm(Input({2, 10, 10, 3}, values)));
  EXPECT_EQ(Faults(), "");
}

}  // namespace
}  // namespace boxwright::testing
