#pragma once

#include <flatbuffers/flatbuffers.h>

#include <optional>
#include <string>
#include <vector>

#include "export/calibration.h"
#include "export/tflite_generated.h"

namespace boxwright::exporting {

// An int8 or uint8 number q stands for (q - zero) * scale.
struct Scale {
  float scale = 1;
  int64_t zero = 0;
};

// For int8. It holds 0 exactly, as padding must.
Scale ScaleFor(Extremes extremes);

// Gathers the tensors and operators of a TFLite graph. A tensor is known by its index.
class TfliteBuilder {
 public:
  struct Kernel {
    int weights = 0;
    int bias = 0;
  };

  TfliteBuilder();

  lite::ModelT& model() { return model_; }
  lite::GraphT& graph() { return *model_.graphs.front(); }
  Shape ShapeOf(int tensor) {
    return {graph().tensors[tensor]->shape.begin(), graph().tensors[tensor]->shape.end()};
  }
  std::optional<Scale> ScaleOf(int tensor);

  // Of floats, or of int8 if there is a scale.
  int Variable(const Shape& shape, std::optional<Scale> scale = {});
  int Floats(std::span<const float> values, const Shape& shape);
  int Ints(const Shape& values, const Shape& shape);
  // In int8, with a scale for each output channel, if the layer's input has a scale.
  Kernel KernelOf(const Layer& layer, std::optional<Scale> input);
  uint32_t Buffer(std::string_view bytes);

  lite::OperatorT& Operator(lite::Code code, const std::vector<int>& inputs, const std::vector<int>& outputs,
                            const std::string& custom_name = "");

 private:
  int Constant(std::string_view bytes, const Shape& shape, lite::Element element);
  void Quantize(int tensor, std::vector<float> scales, int64_t zero, int axis);

  lite::ModelT model_;
};

}  // namespace boxwright::exporting
