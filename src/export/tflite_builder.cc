#include "export/tflite_builder.h"

#include <algorithm>
#include <cmath>

#include "formats/bytes.h"

namespace boxwright::exporting {
namespace {

constexpr float kLeastScale = 1e-9F;

// Runtimes refuse an operator of a later version than they know, and int8 came later than floats.
int VersionOf(lite::Code code, bool is_int8) {
  using enum lite::Code;
  if (!is_int8 || code == Quantize || code == HardSwish) return 1;
  return code == Conv || code == Depthwise ? 3 : 2;
}

}  // namespace

Scale ScaleFor(Extremes extremes) {
  const float least = std::min(extremes.least, 0.F);
  const float scale = std::max((std::max(extremes.most, 0.F) - least) / 255, 1e-6F);
  return {scale, std::clamp<int64_t>(std::lround(-128 - least / scale), -128, 127)};
}

TfliteBuilder::TfliteBuilder() {
  model_.version = 3;
  model_.description = "Exported by Boxwright";
  model_.graphs.push_back(std::make_unique<lite::GraphT>());
  graph().name = "main";
  Buffer({});  // That of all tensors which have no data.
}

std::optional<Scale> TfliteBuilder::ScaleOf(int tensor) {
  const auto& quantization = graph().tensors[tensor]->quantization;
  if (!quantization) return std::nullopt;
  return Scale{quantization->scales.front(), quantization->zeros.front()};
}

uint32_t TfliteBuilder::Buffer(std::string_view bytes) {
  model_.buffers.emplace_back(std::make_unique<lite::BufferT>())->bytes.assign(bytes.begin(), bytes.end());
  return model_.buffers.size() - 1;
}

int TfliteBuilder::Variable(const Shape& shape, std::optional<Scale> scale) {
  const auto index = static_cast<int>(graph().tensors.size());
  lite::TensorT& tensor = *graph().tensors.emplace_back(std::make_unique<lite::TensorT>());
  tensor.shape.assign(shape.begin(), shape.end());
  tensor.name = "tensor_" + std::to_string(index);
  if (scale) {
    tensor.element = lite::Element::Int8;
    Quantize(index, {scale->scale}, scale->zero, 0);
  }
  return index;
}

void TfliteBuilder::Quantize(int tensor, std::vector<float> scales, int64_t zero, int axis) {
  auto quantization = std::make_unique<lite::QuantizationT>();
  quantization->zeros.assign(scales.size(), zero);
  quantization->scales = std::move(scales);
  quantization->axis = axis;
  graph().tensors[tensor]->quantization = std::move(quantization);
}

int TfliteBuilder::Constant(std::string_view bytes, const Shape& shape, lite::Element element) {
  const int index = Variable(shape);
  graph().tensors[index]->element = element;
  graph().tensors[index]->buffer = Buffer(bytes);
  return index;
}

int TfliteBuilder::Floats(std::span<const float> values, const Shape& shape) {
  return Constant(BytesOf(values), shape, lite::Element::Float);
}

int TfliteBuilder::Ints(const Shape& values, const Shape& shape) {
  const std::vector<int32_t> narrow(values.begin(), values.end());
  return Constant(BytesOf(std::span(narrow)), shape, lite::Element::Int32);
}

TfliteBuilder::Kernel TfliteBuilder::KernelOf(const Layer& layer, std::optional<Scale> input) {
  const int64_t outputs = layer.outputs();
  const int64_t terms = layer.window.taps() * layer.inputs;
  const auto [height, width] = layer.window.size;
  const Shape shape =
      layer.is_depthwise ? Shape{1, height, width, outputs} : Shape{outputs, height, width, layer.inputs};
  const std::vector<float> kernel = layer.is_depthwise ? layer.kernel : layer.Arranged({3, 0, 1, 2});
  if (!input) return {Floats(kernel, shape), Floats(layer.bias, {outputs})};

  // A dead channel's scale is raised until its bias fits.
  constexpr float kLargestBias = 1 << 30;
  std::vector<float> scales(outputs), bias_scales(outputs);
  std::vector<int32_t> bias(outputs);
  for (int64_t out = 0; out < outputs; ++out) {
    float& scale = scales[out] =
        std::max(std::abs(layer.bias[out]) / (input->scale * kLargestBias), kLeastScale);
    for (int64_t term = 0; term < terms; ++term)
      scale = std::max(scale, std::abs(layer.kernel[term * outputs + out]) / 127);
    bias_scales[out] = input->scale * scale;
    bias[out] = static_cast<int32_t>(std::lround(layer.bias[out] / bias_scales[out]));
  }
  std::vector<int8_t> weights(kernel.size());
  for (int64_t i = 0; i < std::ssize(kernel); ++i)
    weights[i] =
        static_cast<int8_t>(std::lround(kernel[i] / scales[layer.is_depthwise ? i % outputs : i / terms]));
  const Kernel both = {Constant(BytesOf(std::span(weights)), shape, lite::Element::Int8),
                       Constant(BytesOf(std::span(bias)), {outputs}, lite::Element::Int32)};
  Quantize(both.weights, std::move(scales), 0, layer.is_depthwise ? 3 : 0);
  Quantize(both.bias, std::move(bias_scales), 0, 0);
  return both;
}

lite::OperatorT& TfliteBuilder::Operator(lite::Code code, const std::vector<int>& inputs,
                                         const std::vector<int>& outputs, const std::string& custom_name) {
  auto& kinds = model_.operator_kinds;
  auto kind = std::ranges::find(kinds, code, &lite::OperatorKindT::code);
  if (kind == kinds.end()) {
    kind = kinds.insert(kind, std::make_unique<lite::OperatorKindT>());
    (*kind)->code = code;
    (*kind)->short_code = static_cast<int8_t>(code);
    (*kind)->custom_name = custom_name;
    (*kind)->version = VersionOf(code, ScaleOf(inputs.front()).has_value());
  }
  lite::OperatorT& op = *graph().operators.emplace_back(std::make_unique<lite::OperatorT>());
  op.kind = kind - kinds.begin();
  op.inputs = inputs;
  op.outputs = outputs;
  return op;
}

}  // namespace boxwright::exporting
