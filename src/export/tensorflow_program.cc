#include "export/tensorflow_program.h"

#include <fmt/format.h>

#include <array>
#include <limits>

#include "base/error.h"
#include "base/overloaded.h"
#include "formats/bytes.h"

namespace boxwright::exporting {
namespace {

using Type = Tensor::Type;
using Ints = std::vector<int64_t>;

void Set(const char* name, const AttributeValue& value, saved::NamedAttribute& entry) {
  entry.set_name(name);
  saved::Attribute& to = *entry.mutable_value();
  std::visit(Overloaded{[&](bool flag) { to.set_flag(flag); }, [&](int number) { to.set_number(number); },
                        [&](const std::string& text) { to.set_text(text); },
                        [&](Type type) { to.set_element(ElementOf(type)); },
                        [&](const Callee& callee) { to.mutable_callee()->set_name(callee.name); },
                        [&]<typename Item>(const std::vector<Item>& items) {
                          saved::Attribute::List& list = *to.mutable_list();
                          const Overloaded add = {
                              [&](int64_t number) { list.add_numbers(number); },
                              [&](const std::string& text) { list.add_texts(text); },
                              [&](Type type) { list.add_elements(ElementOf(type)); },
                              [&](const Shape& shape) { SetShape(shape, *list.add_shapes()); }};
                          for (const Item& item : items) add(item);
                        }},
             value);
}

NodeAttributes AttributesOf(const Window& window) {
  return {{"strides", Ints{1, window.stride, window.stride, 1}},
          {"padding", IsValid(window) ? "VALID" : "SAME"}};
}

}  // namespace

saved::Element ElementOf(Type type) {
  constexpr std::array kElements = {saved::UINT8, saved::FLOAT, saved::INT32, saved::STRING, saved::BOOL};
  return kElements.at(std::to_underlying(type));
}

void SetShape(const Shape& shape, saved::Shape& message) {
  for (const int64_t length : shape) message.add_axes()->set_length(length);
}

void AddAttributes(const NodeAttributes& attributes, saved::Node& node) {
  for (const auto& [name, value] : attributes) Set(name, value, *node.add_attributes());
}

TensorFlowProgram::TensorFlowProgram(const std::string& name, const Tensor& argument, const Shape& shape,
                                     saved::Function& function)
    : function_(function) {
  function.mutable_header()->set_name(name);
  saved::Function::Argument& input = *function.mutable_header()->add_inputs();
  input.set_name(argument.name);
  input.set_element(ElementOf(argument.type));
  Set("_input_shapes", std::vector<Shape>{shape}, *function.add_attributes());
}

Tensor TensorFlowProgram::Node(const char* op, const std::vector<Tensor>& inputs,
                               const NodeAttributes& attributes, Type type, const char* output) {
  saved::Node& node = *function_.add_nodes();
  node.set_op(op);
  node.set_name(fmt::format("{}_{}", op, function_.nodes_size()));
  for (const Tensor& input : inputs) node.add_inputs(input.name);
  AddAttributes(attributes, node);
  return {fmt::format("{}:{}:0", node.name(), output), type};
}

void TensorFlowProgram::Return(const std::string& name, const Tensor& result) {
  saved::Function::Argument& output = *function_.mutable_header()->add_outputs();
  output.set_name(name);
  output.set_element(ElementOf(result.type));
  const std::string source = Typed("Identity", {result}).name;
  saved::NamedText& entry = *function_.add_results();
  entry.set_name(name);
  entry.set_value(source);
}

Tensor TensorFlowProgram::Typed(const char* op, const std::vector<Tensor>& inputs, NodeAttributes attributes,
                                const char* output) {
  attributes.emplace_back("T", inputs.front().type);
  return Node(op, inputs, attributes, inputs.front().type, output);
}

Tensor TensorFlowProgram::Constant(std::string_view bytes, const Shape& shape, Type type) {
  Tensor constant = Node("Const", {}, {{"dtype", type}}, type);
  saved::NamedAttribute& value = *function_.mutable_nodes()->rbegin()->add_attributes();
  value.set_name("value");
  saved::Attribute::Tensor& tensor = *value.mutable_value()->mutable_tensor();
  tensor.set_element(ElementOf(type));
  SetShape(shape, *tensor.mutable_shape());
  tensor.set_bytes(bytes);
  return constant;
}

Tensor TensorFlowProgram::Floats(std::span<const float> values, const Shape& shape) {
  return Constant(BytesOf(values), shape, Type::kFloat);
}

Tensor TensorFlowProgram::Index(int32_t value) {
  return Constant(BytesOf(std::span(&value, 1)), {}, Type::kIndex);
}

Tensor TensorFlowProgram::Indices(const Ints& values) {
  const std::vector<int32_t> narrow(values.begin(), values.end());
  return Constant(BytesOf(std::span(narrow)), {std::ssize(narrow)}, Type::kIndex);
}

Tensor TensorFlowProgram::Apply(Fn fn, const std::vector<Tensor>& inputs) {
  constexpr std::pair<const char*, const char*> kOps[] = {{"AddV2", "z"},
                                                          {"Sub", "z"},
                                                          {"Mul", "z"},
                                                          {"RealDiv", "z"},
                                                          {"FloorDiv", "z"},
                                                          {"Minimum", "z"},
                                                          {"Maximum", "z"},
                                                          {"Greater", "z"},
                                                          {"Exp", "y"},
                                                          {"Round", "y"},
                                                          {"Sigmoid", "y"},
                                                          {"Softmax", "softmax"},
                                                          {"Relu", "activations"},
                                                          {"Relu6", "activations"}};
  const auto [op, output] = kOps[std::to_underlying(fn)];
  Tensor result = Typed(op, inputs, {}, output);
  return fn == Fn::kAbove ? Cast({result.name, Type::kTruth}, Type::kFloat) : result;
}

Tensor TensorFlowProgram::Cast(const Tensor& x, Type type) {
  return x.type == type ? x : Node("Cast", {x}, {{"SrcT", x.type}, {"DstT", type}}, type, "y");
}

Tensor TensorFlowProgram::Reduce(Reduction reduction, const Tensor& x, const Ints& axes) {
  constexpr std::array kOps = {"Sum", "Min", "Max", "Mean"};
  return Typed(kOps.at(std::to_underlying(reduction)), {x, Indices(axes)}, {{"keep_dims", true}});
}

Tensor TensorFlowProgram::PlaceOfMax(const Tensor& x) {
  return Node("ArgMax", {x, Index(0)}, {{"T", x.type}, {"output_type", Type::kIndex}}, Type::kIndex);
}

Tensor TensorFlowProgram::PlacesOfLargest(const Tensor& x, int count) {
  return Node("TopKV2", {x, Index(count)}, {{"T", x.type}}, Type::kIndex, "indices");
}

// One op for each group: the op for all of them does not say which rows it kept.
Program::Kept TensorFlowProgram::Suppress(const Tensor& boxes, const Tensor& scores,
                                          const Suppression& settings) {
  const Tensor most = Index(settings.most_in_group);
  const Tensor iou = Number(settings.iou_threshold);
  const Tensor least = Number(settings.score_threshold);
  std::vector<Tensor> groups;
  std::vector<Tensor> rows;
  Tensor own;
  for (int group = 0; group < settings.groups; ++group) {
    const Tensor index = Index(group);
    if (group == 0 || !settings.shares_boxes) own = Gather(boxes, index, 0);
    rows.push_back(Node("NonMaxSuppressionV3", {own, Gather(scores, index, 0), most, iou, least}, {},
                        Type::kIndex, "selected_indices"));
    groups.push_back(Typed("Fill", {ShapeOf(rows.back()), index}));
  }
  return {Concat(groups, 0), Concat(rows, 0)};
}

Tensor TensorFlowProgram::ShapeOf(const Tensor& x) {
  return Node("Shape", {x}, {{"T", x.type}}, Type::kIndex);
}

Tensor TensorFlowProgram::Reshape(const Tensor& x, const Shape& shape) {
  return Typed("Reshape", {x, Indices(shape)});
}

Tensor TensorFlowProgram::Transpose(const Tensor& x, const Ints& order) {
  return Typed("Transpose", {x, Indices(order)}, {}, "y");
}

Tensor TensorFlowProgram::Concat(const std::vector<Tensor>& parts, int axis) {
  if (parts.size() == 1) return parts.front();
  std::vector<Tensor> inputs = parts;
  inputs.push_back(Index(axis));
  return Typed("ConcatV2", inputs, {{"N", static_cast<int>(parts.size())}});
}

Tensor TensorFlowProgram::Gather(const Tensor& x, const Tensor& indices, int axis) {
  return Node("GatherV2", {x, indices, Index(axis)},
              {{"Tparams", x.type}, {"Tindices", Type::kIndex}, {"Taxis", Type::kIndex}}, x.type);
}

Tensor TensorFlowProgram::Start(const Tensor& x, const Tensor& lengths) {
  return Typed("Slice", {x, Indices({0, 0, 0}), lengths}, {{"Index", Type::kIndex}});
}

Tensor TensorFlowProgram::Padded(const Tensor& map, Margins margins, float value) {
  const auto [before, after] = margins;
  const Tensor amounts =
      Reshape(Indices({0, 0, before.height, after.height, before.width, after.width, 0, 0}), {4, 2});
  return value == 0 ? Typed("Pad", {map, amounts}) : Typed("PadV2", {map, amounts, Number(value)});
}

Tensor TensorFlowProgram::PaddedFor(const Tensor& map, const Window& window, float value) {
  return NeedsOwnPadding(window) ? Padded(map, FixedMargins(window).value(), value) : map;
}

Tensor TensorFlowProgram::Convolve(const Tensor& map, const Layer& layer) {
  const Window& window = layer.window;
  Shape shape = {window.size.height, window.size.width, layer.inputs, layer.outputs()};
  if (layer.is_depthwise || layer.transposed_to) std::swap(shape[2], shape[3]);
  NodeAttributes attributes = AttributesOf(window);
  if (layer.transposed_to) {
    attributes.emplace_back("T", Type::kFloat);
    const Tensor sums =
        Node("Conv2DBackpropInput",
             {Indices(*layer.transposed_to), Floats(layer.Arranged({0, 1, 3, 2}), shape), map}, attributes,
             Type::kFloat);
    return Typed("BiasAdd", {sums, List(layer.bias)});
  }
  attributes.emplace_back("dilations", Ints{1, window.dilation, window.dilation, 1});
  const Tensor sums = Typed(layer.is_depthwise ? "DepthwiseConv2dNative" : "Conv2D",
                            {PaddedFor(map, window, 0), Floats(layer.kernel, shape)}, attributes);
  return Typed("BiasAdd", {sums, List(layer.bias)});
}

Tensor TensorFlowProgram::Pool(const Tensor& map, const Window& window, Reduction reduction) {
  const bool is_max = reduction == Reduction::kMax;
  Require(window.dilation == 1 && (is_max || !NeedsOwnPadding(window)), "TensorFlow has no such pool");
  NodeAttributes attributes = AttributesOf(window);
  attributes.emplace_back("ksize", Ints{1, window.size.height, window.size.width, 1});
  return Typed(is_max ? "MaxPool" : "AvgPool", {PaddedFor(map, window, std::numeric_limits<float>::lowest())},
               attributes);
}

Tensor TensorFlowProgram::Resize(const Tensor& map, const Tensor& sides, ResizeMethod method) {
  constexpr std::array kOps = {"ResizeBilinear", "ResizeNearestNeighbor", "ResizeBicubic", "ResizeArea"};
  return Typed(kOps.at(std::to_underlying(method)), {map, sides}, {}, "resized_images");
}

Tensor TensorFlowProgram::Extend(const Tensor& map, const Tensor& sides) {
  const Tensor amounts = Reshape(Concat({Indices(Ints(5)), sides, Indices({0})}, 0), {2, 4});
  return Typed("Pad", {map, Transpose(amounts, {1, 0})});
}

// TensorFlow gives zeros for a sample that rounding puts beyond the edge, so the boxes keep just within it.
Tensor TensorFlowProgram::Crop(const Tensor& map, const Tensor& boxes, const Shape& result) {
  constexpr float kNearlyOne = 1 - 4 * std::numeric_limits<float>::epsilon();
  const Tensor within = Apply(Fn::kMin, {boxes, Number(kNearlyOne)});
  return Typed("CropAndResize", {map, within, Indices(Ints(result[0])), Indices({result[1], result[2]})}, {},
               "crops");
}

}  // namespace boxwright::exporting
