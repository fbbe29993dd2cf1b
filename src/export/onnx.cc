#include "export/onnx.h"

#include <fmt/format.h>

#include <array>
#include <utility>
#include <variant>

#include "base/overloaded.h"
#include "export/lowering.h"
#include "export/onnx.pb.h"
#include "formats/bytes.h"
#include "graph/shapes.h"

namespace boxwright::exporting {
namespace {

using Type = Tensor::Type;
using Ints = std::vector<int64_t>;
using Attributes = std::vector<std::pair<const char*, std::variant<int64_t, std::string, Ints>>>;

constexpr int kIrVersion = 8;
constexpr int kOpset = 18;

onnx::Element ElementOf(Type type) {
  return type == Type::kByte ? onnx::UINT8 : type == Type::kIndex ? onnx::INT64 : onnx::FLOAT;
}

Attributes AttributesOf(const Window& window) {
  Attributes attributes = {{"kernel_shape", Ints{window.size.height, window.size.width}},
                           {"strides", Ints(2, window.stride)}};
  if (window.dilation > 1) attributes.emplace_back("dilations", Ints(2, window.dilation));
  if (const std::optional<Margins> margins = FixedMargins(window)) {
    const auto [before, after] = *margins;
    attributes.emplace_back("pads", Ints{before.height, before.width, after.height, after.width});
  } else {
    attributes.emplace_back("auto_pad", "SAME_UPPER");
  }
  return attributes;
}

class OnnxProgram final : public Program {
 public:
  explicit OnnxProgram(onnx::Graph& graph) : graph_(graph) {}

  // Names the last node's result.
  void NameLast(const std::string& name) { graph_.mutable_nodes()->rbegin()->set_outputs(0, name); }

  Tensor Floats(std::span<const float> values, const Shape& shape) override {
    return Constant(BytesOf(values), shape, Type::kFloat);
  }
  Tensor Indices(const Ints& values) override {
    return Constant(BytesOf(std::span(values)), {std::ssize(values)}, Type::kIndex);
  }

  Tensor Apply(Fn fn, const std::vector<Tensor>& inputs) override {
    constexpr std::array kNames = {"Add",     "Sub", "Mul",   "Div",     "Div",     "Min", "Max",
                                   "Greater", "Exp", "Round", "Sigmoid", "Softmax", "Relu"};
    if (fn == Fn::kRelu6) return Node("Clip", {inputs[0], Number(0), Number(6)});
    const Tensor result = Node(kNames.at(std::to_underlying(fn)), inputs);
    return fn == Fn::kAbove ? Node("Cast", {result}, {{"to", onnx::FLOAT}}) : result;
  }
  Tensor Cast(const Tensor& x, Type type) override {
    return x.type == type ? x : Tensor{Node("Cast", {x}, {{"to", ElementOf(type)}}).name, type};
  }
  Tensor Reduce(Reduction reduction, const Tensor& x, const Ints& axes) override {
    constexpr std::array kNames = {"ReduceSum", "ReduceMin", "ReduceMax", "ReduceMean"};
    return Node(kNames.at(std::to_underlying(reduction)), {x, Indices(axes)});
  }
  Tensor PlaceOfMax(const Tensor& x) override {
    return {Node("ArgMax", {x}, {{"keepdims", 0}}).name, Type::kIndex};
  }
  Tensor PlacesOfLargest(const Tensor& x, int count) override {
    const std::string places = Node("TopK", {x, Indices({count})}).name + "_places";
    graph_.mutable_nodes()->rbegin()->add_outputs(places);
    return {places, Type::kIndex};
  }

  // Groups with boxes of their own pass for the photos of a batch.
  Kept Suppress(const Tensor& boxes, const Tensor& scores, const Suppression& settings) override {
    const Shape shape = settings.shares_boxes ? Shape{1, settings.groups, -1} : Shape{settings.groups, 1, -1};
    const Tensor kept = {
        Node("NonMaxSuppression", {boxes, Reshape(scores, shape), Indices({settings.most_in_group}),
                                   List({settings.iou_threshold}), List({settings.score_threshold})})
            .name,
        Type::kIndex};
    return {Reshape(Pick(kept, {settings.shares_boxes ? 1 : 0}, 1), {-1}), Reshape(Pick(kept, {2}, 1), {-1})};
  }

  Tensor ShapeOf(const Tensor& x) override { return {Node("Shape", {x}).name, Type::kIndex}; }
  Tensor Reshape(const Tensor& x, const Shape& shape) override {
    return Node("Reshape", {x, Indices(shape)});
  }
  Tensor Transpose(const Tensor& x, const Ints& order) override {
    return Node("Transpose", {x}, {{"perm", order}});
  }
  Tensor Concat(const std::vector<Tensor>& parts, int axis) override {
    return Node("Concat", parts, {{"axis", axis}});
  }
  Tensor Gather(const Tensor& x, const Tensor& indices, int axis) override {
    return Node("Gather", {x, indices}, {{"axis", axis}});
  }
  Tensor Start(const Tensor& x, const Tensor& lengths) override {
    return Node("Slice", {x, Indices({0, 0, 0}), lengths});
  }

  bool has_channels_first() const override { return true; }

  Tensor Convolve(const Tensor& map, const Layer& layer) override {
    const auto [height, width] = layer.window.size;
    if (layer.transposed_to) {
      const int stride = layer.window.stride;
      const Size before = layer.window.Before(SizeOf(*layer.transposed_to));
      return Node("ConvTranspose",
                  {map, Floats(layer.Arranged({2, 3, 0, 1}), {layer.inputs, layer.outputs(), height, width}),
                   List(layer.bias)},
                  {{"strides", Ints(2, stride)},
                   {"pads", Ints{before.height, before.width, height - stride - before.height,
                                 width - stride - before.width}}});
    }
    Attributes attributes = AttributesOf(layer.window);
    attributes.emplace_back("group", layer.is_depthwise ? layer.outputs() : 1);
    const Shape shape = {layer.outputs(), layer.inputs, height, width};
    return Node("Conv", {map, Floats(layer.Arranged({3, 2, 0, 1}), shape), List(layer.bias)}, attributes);
  }

  Tensor Pool(const Tensor& map, const Window& window, Reduction reduction) override {
    return Node(reduction == Reduction::kMax ? "MaxPool" : "AveragePool", {map}, AttributesOf(window));
  }

  // ONNX's own choice of the nearest pixel rounds otherwise, and would now and then take its neighbour.
  Tensor Resize(const Tensor& map, const Tensor& sides, ResizeMethod method) override {
    if (method != ResizeMethod::kNearestNeighbor)
      return Interpolate(map, sides, 3, method == ResizeMethod::kBicubic ? "cubic" : "linear");
    Tensor result = map;
    for (const int side : {0, 1}) {
      const Tensor inputs = Cast(Pick(ShapeOf(map), {2 + side}, 0), Type::kFloat);
      const Tensor outputs = Cast(Pick(sides, {side}, 0), Type::kFloat);
      const Tensor places =
          Mul(Node("Range", {Number(0), Reshape(outputs, {}), Number(1)}), Div(inputs, outputs));
      result =
          Gather(result, Cast(Apply(Fn::kMin, {places, Sub(inputs, Number(1))}), Type::kIndex), 2 + side);
    }
    return result;
  }

  Tensor Upsample(const Tensor& map, const Tensor& sides, int64_t channels) override {
    return Interpolate(map, sides, channels, "nearest");
  }

  Tensor Surround(const Tensor& map, Margins margins) override {
    const auto [before, after] = margins;
    return Node("Pad", {map, Indices({0, 0, before.height, before.width, 0, 0, after.height, after.width})});
  }

  Tensor Extend(const Tensor& map, const Tensor& sides) override {
    return Node("Pad", {map, Concat({Indices(Ints(6)), sides}, 0)});
  }

  // All the crops are sampled as one tall picture. RoiAlign would sample other points.
  Tensor Crop(const Tensor& map, const Tensor& boxes, const Shape& result) override {
    const int64_t size = result[1];
    const auto share = [&](int64_t i) { return size == 1 ? 0.5F : static_cast<float>(i) / (size - 1); };
    std::vector<float> shares;
    for (int64_t i = 0; i < size * size; ++i) shares.insert(shares.end(), {share(i % size), share(i / size)});
    const Tensor corners = Reshape(Sub(Mul(boxes, Number(2)), Number(1)), {-1, 1, 4});
    const Tensor start = Pick(corners, {1, 0}, 2);
    const Tensor grid =
        Add(start, Mul(Sub(Pick(corners, {3, 2}, 2), start), Floats(shares, {size * size, 2})));
    const Tensor tall = Node("GridSample", {map, Reshape(grid, {1, -1, size, 2})},
                             {{"align_corners", 1}, {"padding_mode", "border"}});
    return Transpose(Reshape(tall, {result[3], result[0], size, size}), {1, 0, 2, 3});
  }

 private:
  Tensor Interpolate(const Tensor& map, const Tensor& sides, int64_t channels, const char* mode) {
    return Node(
        "Resize", {map, {}, {}, Concat({Indices({1, channels}), sides}, 0)},
        {{"mode", mode}, {"coordinate_transformation_mode", "asymmetric"}, {"nearest_mode", "floor"}});
  }

  Tensor Constant(std::string_view bytes, const Shape& shape, Type type) {
    onnx::Tensor& tensor = *graph_.add_constants();
    tensor.set_name(fmt::format("constant_{}", graph_.constants_size()));
    tensor.mutable_shape()->Assign(shape.begin(), shape.end());
    tensor.set_element(ElementOf(type));
    tensor.set_bytes(bytes);
    return {tensor.name(), type};
  }

  // The result has the type of the first input.
  Tensor Node(const char* op, const std::vector<Tensor>& inputs, const Attributes& attributes = {}) {
    onnx::Node& node = *graph_.add_nodes();
    node.set_op(op);
    node.set_name(fmt::format("{}_{}", op, graph_.nodes_size()));
    node.add_outputs(node.name());
    for (const Tensor& input : inputs) node.add_inputs(input.name);
    for (const auto& [name, value] : attributes) {
      onnx::Attribute& attribute = *node.add_attributes();
      attribute.set_name(name);
      std::visit(Overloaded{[&](int64_t number) {
                              attribute.set_kind(onnx::Attribute::INT);
                              attribute.set_number(number);
                            },
                            [&](const std::string& text) {
                              attribute.set_kind(onnx::Attribute::STRING);
                              attribute.set_text(text);
                            },
                            [&](const Ints& numbers) {
                              attribute.set_kind(onnx::Attribute::INTS);
                              attribute.mutable_numbers()->Assign(numbers.begin(), numbers.end());
                            }},
                 value);
    }
    return {node.name(), inputs.front().type};
  }

  onnx::Graph& graph_;
};

onnx::Port::Shape& Describe(const Tensor& tensor, const Shape& shape, onnx::Port& port) {
  port.set_name(tensor.name);
  onnx::Port::TensorType& type = *port.mutable_type()->mutable_tensor();
  type.set_element(ElementOf(tensor.type));
  for (const int64_t length : shape) type.mutable_shape()->add_axes()->set_length(length);
  return *type.mutable_shape();
}

}  // namespace

std::string OnnxFile(const Inference& inference, InputType input, std::string_view labels) {
  onnx::Model model;
  model.set_ir_version(kIrVersion);
  model.set_producer("Boxwright");
  model.add_opsets()->set_version(kOpset);
  onnx::Model::Property& names = *model.add_properties();
  names.set_key("labels");
  names.set_value(labels);

  onnx::Graph& graph = *model.mutable_graph();
  graph.set_name("detector");
  const Tensor photo = {kInputName, input == InputType::kImage ? Type::kByte : Type::kFloat};
  onnx::Port::Shape& shape = Describe(photo, {1, 0, 0, 3}, *graph.add_inputs());
  shape.mutable_axes(1)->set_name("height");
  shape.mutable_axes(2)->set_name("width");
  OnnxProgram program(graph);
  for (const Output& output : Lower(inference, photo, program)) {
    program.Reshape(output.tensor, WithBatch(1, output.shape));
    program.NameLast(output.name);
    Describe({output.name}, WithBatch(1, output.shape), *graph.add_outputs());
  }
  return model.SerializeAsString();
}

}  // namespace boxwright::exporting
