// The ops that have no window.

#include <gtest/gtest.h>

#include <algorithm>
#include <functional>

#include "cpu/comparison.h"

namespace boxwright::testing {
namespace {

class Ops : public ::testing::Test, protected Network {
 protected:
  // [batch, rows, columns], with a gradient.
  Value Table(int batch, int rows, int columns) {
    const Value x = Learned({batch, rows, 1, columns});
    return Apply(op::JoinRows{columns}, {x, x});
  }
  // Every label from `lowest` up to `highest`, in turn.
  Value Labels(int batch, int rows, int lowest, int highest) {
    std::vector<float> labels(batch * rows);
    for (int i = 0; i < batch * rows; ++i)
      labels[i] = static_cast<float>(lowest + i % (highest - lowest + 1));
    return Input({batch, rows, 1}, labels);
  }
  // Three for each of two 20x30 images: the whole, parts, a point, and some that stick out.
  Value Boxes() {
    return Input({2, 3, 4}, {0,    0,    20, 30, 2.5F, 3, 11, 17.5F, -4.3F, 7,  13, 37.1F,  //
                             7.2F, 9.1F, 20, 30, 5,    6, 5,  6,     21,    31, 25, 36});
  }
  Value Image() { return Input({2, 20, 30, 3}); }
  Value Grid(Value image, op::Anchors::Clip clip) {
    const GridAnchors grid = {
        .scales = {0.5F, 1}, .aspect_ratios = {1, 2}, .base = {12, 12}, .stride = {7, 7}};
    return Apply(op::Anchors{grid, clip}, {image, Input({2, 3, 5, 1})});
  }
  std::string Faults() const { return Disagreement(*this); }
};

TEST_F(Ops, AddAndConcat) {
  for (const int channels : {1, 3, 17, 32}) {
    const Shape shape = {2, 3, 5, channels};
    Score(Apply(op::Add{}, {Learned(shape), Learned(shape)}));
    Score(Apply(op::Add{-0.3F}, {Input(shape), Learned(shape)}));
    Score(Apply(op::Add{0.1F}, {Learned(shape), Input(shape)}));
    Score(Apply(op::Concat{}, {Learned(shape), Input({2, 3, 5, 2}), Learned({2, 3, 5, 9})}));
  }
  EXPECT_EQ(Faults(), "");
}

TEST_F(Ops, CurvesBeforeAndAfterEachKindOfLayer) {
  using enum ActivationKind;
  for (const ActivationKind kind : {kSigmoid, kSwish, kHardSigmoid, kHardSwish}) {
    const auto curve = [&](Value x) { return Apply(op::Activation{kind}, {x}); };
    Value x = curve(Norm(Conv(Learned({2, 7, 6, 3}), 11)));
    x = curve(Norm(Depthwise(x, {{3, 3}})));
    x = curve(Bias(Depthwise(x, {{5, 5}, 2})));
    Score(curve(Apply(op::Add{}, {x, Bias(Conv(x, 11))})));
    Score(Conv(x, 2, {{3, 3}}));
    Score(Depthwise(curve(Input({1, 3, 4, 2})), {{3, 3}, 2}));
    Fetch(curve(Input({1, 2, 3}, {-200, 0.5F, 200, -90, 1e-9F, 95})));
  }
  EXPECT_EQ(Faults(), "");
}

TEST_F(Ops, ABiasBeforeABatchNorm) {
  for (const NormOptions options : {NormOptions(), {.batch_statistics = false}, {.unbiased = false}})
    Score(Relu(Norm(Bias(Conv(Learned({2, 3, 4, 3}), 17)), options)));
  EXPECT_EQ(Faults(), "");
}

TEST_F(Ops, Blend) {
  const Shape shape = {2, 5, 3, 17};
  for (const BlendKind kind : {BlendKind::kWeightedSum, BlendKind::kAttention, BlendKind::kFastAttention}) {
    Score(Blend({Norm(Learned(shape)), Input(shape), Relu(Learned(shape))}, kind));
    Score(Relu(Blend({Input(shape), Input(shape)}, kind)));
    const Value frozen = Blend({Learned(shape), Bias(Learned(shape))}, kind);
    Freeze(frozen);
    Score(frozen);
  }
  EXPECT_EQ(Faults(), "");
}

TEST_F(Ops, Gate) {
  for (const Shape& shape : {Shape{1, 1, 1, 1}, Shape{1, 9, 7, 17}, Shape{37, 2, 2, 3}}) {
    const Shape gates = {shape[0], 1, 1, shape[3]};
    const Value x = Relu(Bias(Learned(shape)));
    Score(Apply(op::Gate{}, {x, Apply(op::Activation{ActivationKind::kSigmoid},
                                      {Conv(Apply(op::SpatialMean{}, {x}), static_cast<int>(shape[3]))})}));
    Score(Bias(Apply(op::Gate{}, {Input(shape), Learned(gates)})));
    Score(Apply(op::Gate{}, {Learned(shape), Input(gates)}));
  }
  EXPECT_EQ(Faults(), "");
}

TEST_F(Ops, TransposedConv) {
  for (const Window& window : {Window{{3, 3}, 2}, Window{{4, 2}, 2}, Window{{3, 3}, 1}, Window{{5, 4}, 3}}) {
    Score(Relu(Norm(Bias(TransposedConv(Relu(Norm(Learned({2, 4, 3, 19}))), 5, window)))));
    Score(TransposedConv(Input({1, 1, 1, 2}), 18, window));
    const Value frozen = TransposedConv(Learned({1, 2, 3, 3}), 2, window);
    Freeze(frozen);
    Score(frozen);
  }
  EXPECT_EQ(Faults(), "");
}

TEST_F(Ops, APoolThatPadsWithZeros) {
  Score(Apply(op::MaxPool{{{3, 3}, 2, 1, Padding::kSymmetric}, true}, {Learned({2, 5, 6, 17})}));
  EXPECT_EQ(Faults(), "");
}

TEST_F(Ops, Peaks) {
  const Value scores = Apply(op::Scores{ScoreKind::kSigmoid}, {Input({2, 5, 6, 3})});
  for (const PeakSettings settings : {PeakSettings{3, 4}, {3, 100}, {1, 20}, {4, 7}}) {
    Fetch(Apply(op::Peaks{settings}, {scores, Bias(Input({2, 5, 6, 2})), Input({2, 5, 6, 2}),
                                      Input({2, 4}, {0, 0, 5, 6, 0, 0, 3.25F, 6})}));
  }
  EXPECT_EQ(Faults(), "");
}

TEST_F(Ops, HeatLoss) {
  for (const float gamma : {2.F, 1.5F, 0.F}) {
    Score(Apply(op::HeatLoss{gamma}, {Table(2, 23, 5), Input({2, 23, 5})}));
    Score(Apply(op::HeatLoss{gamma}, {Bias(Input({1, 3, 2}, {-100, 100, 100, -100, 30, 1})),
                                      Input({1, 3, 2}, {-1, -1, 1, 1, 0.5F, -1})}));
  }
  EXPECT_EQ(Faults(), "");
}

TEST_F(Ops, CropsOfOneLevel) {
  Score(Apply(op::CropAndResize{2, 100, 600}, {Learned({2, 4, 6, 5}), Boxes(), Image()}));
  EXPECT_EQ(Faults(), "");
}

TEST_F(Ops, Dropout) {
  Score(Apply(op::Dropout{0.5F, true}, {Norm(Learned({7, 3, 5, 17}))}));
  for (const float keep : {0.3F, 0.8F, 1.F}) Score(Apply(op::Dropout{keep}, {Learned({2, 3, 5, 17})}));
  EXPECT_EQ(Faults(), "");
}

TEST_F(Ops, DropoutKeepsItsShareAndDrawsAfreshForEachPassAndNode) {
  const Value ones = Input({1, 100, 1, 100}, std::vector<float>(10000, 1));
  const Value first = Fetch(Apply(op::Dropout{0.8F}, {ones}));
  const Value second = Fetch(Share(first, ones));
  request.training = true;
  const Outcome outcome = RunOnce(*this, Draw(0));
  EXPECT_NEAR(std::ranges::count(outcome.results.at(first), 1.25F), 8000, 160);
  EXPECT_NE(outcome.results.at(first), outcome.results.at(second));
  EXPECT_NE(outcome.results.at(first), RunOnce(*this, Draw(1)).results.at(first));
}

TEST_F(Ops, SpatialMean) {
  for (const Shape& shape : {Shape{1, 1, 1, 1}, Shape{3, 5, 7, 17}, Shape{37, 2, 2, 3}}) {
    Score(Apply(op::SpatialMean{}, {Learned(shape)}));
  }
  EXPECT_EQ(Faults(), "");
}

TEST_F(Ops, Upsample) {
  for (const Size fine : {Size{1, 1}, Size{2, 1}, Size{1, 2}, Size{5, 8}, Size{6, 7}}) {
    const Value coarse = Learned({3, (fine.height + 1) / 2, (fine.width + 1) / 2, 17});
    const Value lateral = Learned({3, fine.height, fine.width, 17});
    Score(Apply(op::Add{}, {Apply(op::Upsample{}, {coarse, lateral}), lateral}));
  }
  EXPECT_EQ(Faults(), "");
}

TEST_F(Ops, JoinRowsAndColumns) {
  const Value joined = Apply(op::JoinRows{3}, {Input({3, 1, 1, 1}), Learned({3, 4, 5, 18}),
                                               Input({3, 2, 1, 3}), Bias(Learned({6, 1, 1, 6}))});
  Score(joined);
  Score(Apply(op::Columns{{2, 1, 1, 0}}, {joined}));
  EXPECT_EQ(Faults(), "");
}

TEST_F(Ops, CropAndResize) {
  for (const int size : {1, 2, 5}) {
    for (const Shape& map : {Shape{2, 4, 6, 35}, Shape{2, 1, 1, 3}}) {
      const Value features = Relu(Bias(Learned(map)));
      Score(Norm(Apply(op::CropAndResize{size}, {features, Boxes(), Image()})));
      Score(features);
    }
  }
  EXPECT_EQ(Faults(), "");
}

TEST_F(Ops, PointwiseLayersOnCropsOfASmallerMap) {
  for (const Value features : {Relu(Bias(Learned({2, 3, 4, 19}))), Input({2, 3, 4, 5})}) {
    const Value crops = Apply(op::CropAndResize{4}, {features, Boxes(), Image()});
    Score(Relu(Norm(Conv(crops, 9))));
    const Value frozen = Conv(crops, 3);
    Freeze(frozen);
    Score(Bias(frozen));
    Score(Conv(crops, 2, {{1, 1}, 2}));
    Score(Apply(op::AveragePool{{{3, 3}}}, {crops}));
  }
  Score(Conv(Apply(op::CropAndResize{4}, {Learned({2, 3, 4, 2}), Boxes(), Image()}), 3));
  EXPECT_EQ(Faults(), "");
}

TEST_F(Ops, PointwiseLayersOnConcatenations) {
  const auto branch = [&](int channels) { return Relu(Norm(Learned({2, 5, 4, channels}))); };
  const Value shared = branch(9);
  Score(Bias(Conv(Apply(op::Concat{}, {branch(19), shared, Learned({2, 5, 4, 3}), branch(37)}), 5)));
  Score(Relu(Bias(Conv(Apply(op::Concat{}, {shared, branch(40)}), 18))));
  Score(Conv(Apply(op::Concat{}, {Input({2, 5, 4, 3}), Input({2, 5, 4, 2})}), 4));
  Score(Conv(Apply(op::Concat{}, {Input({2, 5, 4, 3}), shared}), 4));
  Score(Conv(Apply(op::Concat{}, {shared, shared}), 4));
  EXPECT_EQ(Faults(), "");
}

TEST_F(Ops, ResidualSumsOfPointwiseLayers) {
  const NormOptions frozen = {.batch_statistics = false};
  const auto features = [&](int channels) { return Relu(Bias(Learned({2, 6, 5, channels}))); };
  Value x = features(19);
  x = Relu(Apply(op::Add{}, {x, Norm(Conv(features(35), 19), frozen)}));
  x = Relu6(Apply(op::Add{0.3F}, {x, Bias(Conv(Apply(op::Concat{}, {features(5), features(18)}), 19))}));
  x = Relu(Apply(op::Add{}, {Norm(Conv(Input({2, 6, 5, 3}), 19), {false, false, true}), x}));
  x = Relu(Apply(op::Add{}, {Norm(Conv(x, 19), frozen), Norm(Conv(x, 19), frozen)}));
  Score(Relu(Apply(op::Add{}, {Input({2, 6, 5, 1}), Norm(Conv(features(40), 1), frozen)})));
  // These are fused in inference alone.
  x = Apply(op::Add{}, {x, Norm(Conv(features(7), 19))});
  const Value fixed = Conv(features(4), 19);
  Freeze(fixed);
  Score(Relu(Apply(op::Add{}, {x, Norm(fixed, frozen)})));
  EXPECT_EQ(Faults(), "");
}

TEST_F(Ops, CropAndResizeOfBoxesThatTheGraphComputes) {
  const Value boxes = Apply(op::Columns{{0, 1, 2, 3}}, {Boxes()});
  const Value crops = Apply(op::CropAndResize{3}, {Learned({2, 2, 3, 1}), boxes, Image()});
  // Enough buffers of the boxes' size to take their place, were it free.
  for (int i = 0; i < 8; ++i) Score(Learned({2, 3, 1, 4}));
  Score(crops);
  EXPECT_EQ(Faults(), "");
}

TEST_F(Ops, AnchorsAndInside) {
  using enum op::Anchors::Clip;
  const Value image = Image();
  for (const auto clip : {kNever, kInInference, kAlways})
    Fetch(Apply(op::Inside{}, {Fetch(Grid(image, clip)), image}));
  const MultiscaleAnchors pyramid = {.min_level = 3, .max_level = 4, .aspect_ratios = {1, 2}};
  Fetch(Apply(op::Anchors{pyramid}, {image, Relu(Learned({2, 3, 4, 1})), Input({2, 2, 2, 1})}));
  Fetch(Apply(op::Inside{}, {Boxes(), image}));
  EXPECT_EQ(Faults(), "");
}

TEST_F(Ops, DecodeBoxes) {
  Fetch(Apply(op::DecodeBoxes{}, {Table(2, 60, 4), Grid(Image(), op::Anchors::Clip::kNever)}));
  Score(Apply(op::DecodeBoxes{{{8, 9, 4, 3}}}, {Bias(Table(2, 3, 12)), Boxes()}));
  EXPECT_EQ(Faults(), "");
}

TEST_F(Ops, Scores) {
  for (const auto kind : {ScoreKind::kIdentity, ScoreKind::kSigmoid, ScoreKind::kSoftmax}) {
    for (const int columns : {1, 3, 17}) Score(Apply(op::Scores{kind, 0.5F}, {Table(2, 13, columns)}));
    Fetch(Apply(op::Scores{kind}, {Input({1, 2, 3}, {-200, 0, 200, -90, -95, -100})}));
  }
  EXPECT_EQ(Faults(), "");
}

TEST_F(Ops, Nms) {
  const op::Nms nms = {{.score_threshold = 0.3F, .max_detections_per_class = 4, .max_total_detections = 9}};
  const Value image = Image();
  const Value anchors = Grid(image, op::Anchors::Clip::kNever);
  const Value windows = Input({2, 4}, {0, 0, 20, 30, 0, 0, 15, 22});
  const Value scores = Input({2, 60, 3});
  for (const int columns : {4, 8}) {
    const Value boxes = Apply(op::DecodeBoxes{}, {Input({2, 60, columns}), anchors});
    Fetch(Apply(nms, {boxes, scores, windows}));
    Fetch(Apply(op::Nms{nms.settings, 0}, {boxes, Input({2, 60, 2}), windows}));
    Fetch(Apply(nms, {boxes, scores, windows, Apply(op::Inside{}, {anchors, image})}));
    Fetch(Apply(nms, {boxes, scores, windows, Labels(2, 60, 0, 6)}));
  }
  EXPECT_EQ(Faults(), "");
}

TEST_F(Ops, BoxLoss) {
  for (const float delta : {1.F, 0.3F}) {
    Score(Apply(op::BoxLoss{delta}, {Table(2, 23, 4), Input({2, 23, 4}), Labels(2, 23, -1, 3)}));
    Score(Apply(op::BoxLoss{delta}, {Bias(Table(2, 23, 12)), Table(2, 23, 4), Labels(2, 23, -1, 3)}));
  }
  EXPECT_EQ(Faults(), "");
}

TEST_F(Ops, ClassLoss) {
  for (const ClassLossKind& kind : std::vector<ClassLossKind>{
           SigmoidLoss{}, SigmoidLoss{2, 0.25F}, SigmoidLoss{1.5F}, SoftmaxLoss{}, SoftmaxLoss{2.5F}}) {
    for (const int columns : {1, 2, 19}) {
      Score(Apply(op::ClassLoss{kind}, {Table(2, 23, columns), Labels(2, 23, -1, columns - 1)}));
    }
    const Value extreme = Input({1, 3, 2}, {-100, 100, 100, -100, 30, -30});
    Score(Apply(op::ClassLoss{kind}, {Bias(extreme), Labels(1, 3, -1, 1)}));
  }
  EXPECT_EQ(Faults(), "");
}

TEST_F(Ops, TheWeightsOfASumGetNoGradient) {
  request.losses = {Apply(op::WeightedSum{0.1F}, {Table(3, 41, 1), Bias(Table(3, 41, 1))})};
  EXPECT_EQ(Faults(), "");
}

}  // namespace
}  // namespace boxwright::testing
