#include "graph/binding.h"

#include <gmock/gmock.h>

#include <stdexcept>

namespace boxwright {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

class Binding : public ::testing::Test {
 protected:
  Value Bias(Value x, const std::string& path) {
    return graph_.Add(op::Bias{graph_.AddVariable({.path = path, .shape = {1}})}, {x}, path);
  }

  std::vector<Value> Where(bool BoundValue::* flag) const {
    const std::vector<BoundValue> values = Bind(graph_, request_);
    std::vector<Value> found;
    for (Value value = 0; value < std::ssize(values); ++value) {
      if (values[value].*flag) found.push_back(value);
    }
    return found;
  }

  void ExpectRefused(const std::string& why) const {
    EXPECT_THAT([&] { Bind(graph_, request_); }, ::testing::ThrowsMessage<std::logic_error>(HasSubstr(why)));
  }

  Graph graph_;
  Value input_ = graph_.Add(op::Input{1}, {}, "input");
  Value low_ = Bias(input_, "low");
  Value high_ = Bias(low_, "high");
  Value aside_ = Bias(low_, "aside");
  Value loss_ = graph_.Add(op::WeightedSum{}, {high_, input_}, "loss");
  Request request_ = {.training = true, .feeds = {{input_, {2, 5, 1}}}, .losses = {loss_}};
};

TEST_F(Binding, OnlyWhatTheResultsNeedIsRunOrCountsAsAReader) {
  EXPECT_THAT(Where(&BoundValue::needed), ElementsAre(input_, low_, high_, loss_));
  EXPECT_EQ(Bind(graph_, request_)[low_].readers, 1);
  request_.results = {aside_};
  EXPECT_THAT(Where(&BoundValue::is_result), ElementsAre(aside_, loss_));
  EXPECT_EQ(Bind(graph_, request_)[low_].readers, 2);
  EXPECT_EQ(Bind(graph_, request_)[aside_].shape, (Shape{2, 5, 1}));
}

TEST_F(Binding, GradientsRunFromTheLossToTheLowestTrainedVariable) {
  request_.results = {aside_};
  EXPECT_THAT(Where(&BoundValue::has_gradient), ElementsAre(low_, high_, loss_));
  graph_.Freeze(VariablesOf(graph_.nodes()[low_].op)[0]);
  EXPECT_THAT(Where(&BoundValue::has_gradient), ElementsAre(high_, loss_));
  graph_.Freeze(VariablesOf(graph_.nodes()[high_].op)[0]);
  EXPECT_THAT(Where(&BoundValue::has_gradient), IsEmpty());
}

TEST_F(Binding, GradientsPassThroughAFrozenLayer) {
  graph_.Freeze(VariablesOf(graph_.nodes()[high_].op)[0]);
  EXPECT_THAT(Where(&BoundValue::has_gradient), ElementsAre(low_, high_, loss_));
}

TEST_F(Binding, InferenceHasNoGradients) {
  request_.training = false;
  EXPECT_THAT(Where(&BoundValue::has_gradient), IsEmpty());
}

TEST_F(Binding, SomeInputsTakeNoGradient) {
  const Value stopped = Bias(graph_.Add(op::Scores{}, {high_}, "scores"), "stopped");
  request_.losses = {graph_.Add(op::WeightedSum{}, {stopped, aside_}, "weighted")};
  EXPECT_THAT(Where(&BoundValue::has_gradient), ElementsAre(stopped, request_.losses[0]));
}

TEST_F(Binding, AFeedCutsAValueOffFromItsInputs) {
  request_.feeds[high_] = {2, 5, 1};
  EXPECT_THAT(Where(&BoundValue::needed), ElementsAre(input_, high_, loss_));
  EXPECT_THAT(Where(&BoundValue::fed), ElementsAre(input_, high_));
  EXPECT_THAT(Where(&BoundValue::has_gradient), IsEmpty());
}

TEST_F(Binding, BadFeedsAreRefused) {
  request_.feeds[input_] = {2, 5, 3};
  ExpectRefused("wrong channels");
  request_.feeds.clear();
  ExpectRefused("input is not fed");
}

TEST_F(Binding, BadLossesAreRefused) {
  request_.losses = {high_};
  ExpectRefused("not one number");
  request_.losses = {loss_, loss_};
  ExpectRefused("listed twice");
}

}  // namespace
}  // namespace boxwright
