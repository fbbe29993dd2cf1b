#include "graph/shapes.h"

#include <gmock/gmock.h>

#include <stdexcept>

#include "support/errors.h"

namespace boxwright {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

// Variable 0 is a kernel with 7 outputs.
Shape Infer(const Op& op, const std::vector<Shape>& shapes) {
  Graph graph;
  graph.AddVariable({.path = "kernel", .shape = {3, 3, 5, 7}});
  std::vector<Value> inputs;
  inputs.reserve(shapes.size());
  for (const Shape& shape : shapes)
    inputs.push_back(graph.Add(op::Input{static_cast<int>(shape.back())}, {}, "in"));
  const Value value = graph.Add(op, inputs, "the_layer");
  return InferShape(graph.nodes()[value], shapes);
}

std::string Refusal(const Op& op, const std::vector<Shape>& shapes) {
  try {
    return "accepted as " + ToString(Infer(op, shapes));
  } catch (const std::logic_error& error) {
    return error.what();
  }
}

const Shape kImage = {2, 9, 12, 5};
const op::Anchors kSixAnchors = {GridAnchors{.scales = {1, 2}, .aspect_ratios = {0.5F, 1, 2}}};

TEST(Shapes, OfLayers) {
  EXPECT_EQ(Infer(op::Conv{{{3, 3}, 2}}, {kImage}), (Shape{2, 5, 6, 7}));
  EXPECT_EQ(Infer(op::Depthwise{{{3, 3}, 1, 2, Padding::kValid}}, {kImage}), (Shape{2, 5, 8, 5}));
  EXPECT_EQ(Infer(op::MaxPool{{{2, 2}, 2, 1, Padding::kValid}}, {kImage}), (Shape{2, 4, 6, 5}));
  EXPECT_EQ(Infer(op::AveragePool{{{3, 3}}}, {kImage}), kImage);
  for (const Op& op :
       std::vector<Op>{op::Bias{}, op::BatchNorm{}, op::Activation{}, op::Dropout{}, op::Scores{}}) {
    EXPECT_EQ(Infer(op, {kImage}), kImage);
  }
  EXPECT_EQ(Infer(op::Add{}, {kImage, kImage}), kImage);
  EXPECT_EQ(Infer(op::Concat{}, {kImage, {2, 9, 12, 1}}), (Shape{2, 9, 12, 6}));
  EXPECT_EQ(Infer(op::SpatialMean{}, {kImage}), (Shape{2, 1, 1, 5}));
  EXPECT_EQ(Infer(op::Upsample{}, {{2, 5, 6, 3}, kImage}), (Shape{2, 9, 12, 3}));
}

TEST(Shapes, OfBoxesAndLosses) {
  EXPECT_EQ(Infer(op::CropAndResize{7}, {kImage, {2, 10, 4}, kImage}), (Shape{20, 7, 7, 5}));
  EXPECT_EQ(Infer(op::JoinRows{4}, {kImage, {2, 3, 3, 12}, {20, 1, 1, 4}}), (Shape{2, 37, 4}));
  EXPECT_EQ(Infer(op::Columns{{1, 2}}, {{2, 10, 5}}), (Shape{2, 10, 2}));
  EXPECT_EQ(Infer(kSixAnchors, {kImage, {2, 2, 3, 1}}), (Shape{36, 4}));
  EXPECT_EQ(Infer(op::Inside{}, {{36, 4}, kImage}), (Shape{36, 1}));
  EXPECT_EQ(Infer(op::DecodeBoxes{}, {{2, 36, 8}, {36, 4}}), (Shape{2, 36, 8}));
  EXPECT_EQ(Infer(op::Nms{}, {{2, 36, 4}, {2, 36, 3}, {2, 4}}), (Shape{2, 100, op::Nms::kColumns}));
  EXPECT_EQ(Infer(op::BoxLoss{}, {{2, 36, 8}, {2, 36, 4}, {2, 36, 1}}), (Shape{2, 36, 1}));
  EXPECT_EQ(Infer(op::ClassLoss{}, {{2, 36, 3}, {2, 36, 1}}), (Shape{2, 36, 1}));
  EXPECT_EQ(Infer(op::WeightedSum{}, {{2, 36, 1}, {2, 36, 1}}), (Shape{1}));
}

TEST(Shapes, AnImageTooSmallForAWindowIsTheUsersToFix) {
  EXPECT_THAT(testing::ErrorText([] { Infer(op::MaxPool{{{10, 3}, 1, 1, Padding::kValid}}, {kImage}); }),
              AllOf(HasSubstr("[image-too-small]"), HasSubstr("the_layer"), HasSubstr("9x12")));
}

TEST(Shapes, AMismatchNamesTheLayerAndTheShapes) {
  EXPECT_EQ(Refusal(op::Add{}, {{2, 3}, {2, 4}}), "the_layer cannot take inputs of shapes [[2, 3], [2, 4]]");
  const auto refused = HasSubstr("cannot take");
  EXPECT_THAT(Refusal(op::Concat{}, {kImage, {2, 9, 11, 5}}), refused);
  EXPECT_THAT(Refusal(op::Concat{}, {kImage, {1, 9, 12, 5}}), refused);
  EXPECT_THAT(Refusal(op::Upsample{}, {{2, 4, 6, 5}, kImage}), refused);
  EXPECT_THAT(Refusal(op::Upsample{}, {{1, 5, 6, 5}, kImage}), refused);
  EXPECT_THAT(Refusal(op::CropAndResize{}, {kImage, {3, 10, 4}, kImage}), refused);
  EXPECT_THAT(Refusal(op::JoinRows{4}, {kImage, kImage}), refused);
  EXPECT_THAT(Refusal(kSixAnchors, {kImage, kImage, kImage}), refused);
  EXPECT_THAT(Refusal(op::DecodeBoxes{}, {{2, 36, 4}, {35, 4}}), refused);
  EXPECT_THAT(Refusal(op::Nms{}, {{2, 36, 4}, {2, 35, 3}, {2, 4}}), refused);
  EXPECT_THAT(Refusal(op::ClassLoss{}, {{2, 36, 3}, {2, 35, 1}}), refused);
  EXPECT_THAT(Refusal(op::WeightedSum{}, {{2, 36, 1}, {2, 35, 1}}), refused);
}

}  // namespace
}  // namespace boxwright
