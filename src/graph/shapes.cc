#include "graph/shapes.h"

#include <fmt/ranges.h>

#include "base/arithmetic.h"
#include "base/error.h"
#include "base/overloaded.h"

namespace boxwright {
namespace {

int64_t Rows(const Shape& shape) { return ElementCount(shape) / shape.back(); }

// Each rule gives a shape whose last dimension InferShape then sets to the node's channels.
struct Rules {
  const Node& node;
  std::span<const Shape> in;

  void Check(bool condition) const {
    if (!condition) throw std::logic_error(fmt::format("{} cannot take inputs of shapes {}", node.layer, in));
  }

  Shape operator()(const op::Input&) const { throw std::logic_error(node.layer + " is not fed"); }

  template <OneOf<op::Conv, op::Depthwise, op::MaxPool, op::AveragePool> Sliding>
  Shape operator()(const Sliding& op) const {
    const Size input = SizeOf(in[0]);
    const Size output = op.window.Output(input);
    if (output.height == 0 || output.width == 0) {
      throw Error("image-too-small", node.layer,
                  fmt::format("its window does not fit its {}x{} input", input.height, input.width),
                  "use a larger image or crop");
    }
    return {in[0][0], output.height, output.width, 0};
  }

  template <OneOf<op::Bias, op::BatchNorm, op::Activation, op::Dropout, op::Columns, op::Inside, op::Scores>
                Pointwise>
  Shape operator()(const Pointwise&) const {
    return in[0];
  }

  Shape operator()(const op::TransposedConv& op) const {
    return {in[0][0], in[0][1] * op.window.stride, in[0][2] * op.window.stride, 0};
  }

  template <OneOf<op::Add, op::Blend, op::HeatLoss> OfEquals>
  Shape operator()(const OfEquals&) const {
    for (const Shape& shape : in) Check(shape == in[0]);
    return in[0];
  }

  Shape operator()(const op::Gate&) const {
    Check(in[1] == Shape{in[0][0], 1, 1, in[0].back()});
    return in[0];
  }

  Shape operator()(const op::Concat&) const {
    for (const Shape& shape : in) Check(shape[0] == in[0][0] && SizeOf(shape) == SizeOf(in[0]));
    return in[0];
  }

  Shape operator()(const op::SpatialMean&) const { return {in[0][0], 1, 1, 0}; }

  Shape operator()(const op::Upsample&) const {
    Check(in[0][0] == in[1][0] && DivideUp(in[1][1], 2) == in[0][1] && DivideUp(in[1][2], 2) == in[0][2]);
    return in[1];
  }

  Shape operator()(const op::CropAndResize& op) const {
    Check(in[1].size() == 3 && in[1][0] == in[0][0] && in[1][2] == 4);
    return {Rows(in[1]), op.size, op.size, 0};
  }

  Shape operator()(const op::JoinRows& op) const {
    const int64_t batch = in[0][0];
    int64_t rows = 0;
    for (const Shape& shape : in.subspan(1)) {
      Check(shape.back() % op.columns == 0 && shape[0] % batch == 0);
      rows += ElementCount(shape) / batch / op.columns;
    }
    return {batch, rows, 0};
  }

  Shape operator()(const op::Anchors& op) const {
    const std::vector<int> per_cell = AnchorsPerCell(op.settings);
    Check(per_cell.size() + 1 == in.size());
    int64_t anchors = 0;
    for (size_t level = 0; level < per_cell.size(); ++level) {
      anchors += per_cell[level] * in[level + 1][1] * in[level + 1][2];
    }
    return {anchors, 0};
  }

  Shape operator()(const op::DecodeBoxes&) const {
    Check(in[0].back() % 4 == 0 && in[1].back() == 4 && in[0][1] == in[1][in[1].size() - 2]);
    return in[0];
  }

  Shape operator()(const op::Nms& op) const {
    Check(Rows(in[0]) == Rows(in[1]) && in[2] == Shape{in[0][0], 4});
    return {in[0][0], op.settings.max_total_detections, 0};
  }

  Shape operator()(const op::Peaks& op) const {
    Check(in[1] == Shape{in[0][0], in[0][1], in[0][2], 2} && in[2] == in[1] && in[3] == Shape{in[0][0], 4});
    return {in[0][0], op.settings.max_detections, 0};
  }

  template <OneOf<op::BoxLoss, op::ClassLoss> Loss>
  Shape operator()(const Loss&) const {
    for (const Shape& shape : in) Check(Rows(shape) == Rows(in[0]));
    return in[0];
  }

  Shape operator()(const op::WeightedSum&) const {
    Check(in[0] == in[1] && in[0].back() == 1);
    return {0};
  }
};

}  // namespace

Shape InferShape(const Node& node, std::span<const Shape> inputs) {
  Shape shape = std::visit(Rules{node, inputs}, node.op);
  shape.back() = node.channels;
  return shape;
}

}  // namespace boxwright
