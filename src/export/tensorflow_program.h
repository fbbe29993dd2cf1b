#pragma once

#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "export/program.h"
#include "export/saved_model.pb.h"

namespace boxwright::exporting {

saved::Element ElementOf(Tensor::Type type);
void SetShape(const Shape& shape, saved::Shape& message);

struct Callee {
  std::string name;
};

using AttributeValue = std::variant<bool, int, std::string, Tensor::Type, Callee, std::vector<int64_t>,
                                    std::vector<std::string>, std::vector<Tensor::Type>, std::vector<Shape>>;
using NodeAttributes = std::vector<std::pair<const char*, AttributeValue>>;

void AddAttributes(const NodeAttributes& attributes, saved::Node& node);

// Writes a TensorFlow function of one argument.
class TensorFlowProgram final : public Program {
 public:
  TensorFlowProgram(const std::string& name, const Tensor& argument, const Shape& shape,
                    saved::Function& function);

  // `output` is the op's own name for the result that is wanted.
  Tensor Node(const char* op, const std::vector<Tensor>& inputs, const NodeAttributes& attributes,
              Tensor::Type type, const char* output = "output");
  Tensor NoTexts() { return Constant({}, {0}, Tensor::Type::kText); }
  Tensor AddFirstAxis(const Tensor& x) { return Typed("ExpandDims", {x, Index(0)}); }
  void Return(const std::string& name, const Tensor& result);

  Tensor Floats(std::span<const float> values, const Shape& shape) override;
  Tensor Indices(const std::vector<int64_t>& values) override;
  Tensor Apply(Fn fn, const std::vector<Tensor>& inputs) override;
  Tensor Cast(const Tensor& x, Tensor::Type type) override;
  Tensor Reduce(Reduction reduction, const Tensor& x, const std::vector<int64_t>& axes) override;
  Tensor PlaceOfMax(const Tensor& x) override;
  Tensor PlacesOfLargest(const Tensor& x, int count) override;
  Kept Suppress(const Tensor& boxes, const Tensor& scores, const Suppression& settings) override;
  Tensor ShapeOf(const Tensor& x) override;
  Tensor Reshape(const Tensor& x, const Shape& shape) override;
  Tensor Transpose(const Tensor& x, const std::vector<int64_t>& order) override;
  Tensor Concat(const std::vector<Tensor>& parts, int axis) override;
  Tensor Gather(const Tensor& x, const Tensor& indices, int axis) override;
  Tensor Start(const Tensor& x, const Tensor& lengths) override;
  bool has_channels_first() const override { return false; }
  Tensor Convolve(const Tensor& map, const Layer& layer) override;
  Tensor Pool(const Tensor& map, const Window& window, Reduction reduction) override;
  Tensor Resize(const Tensor& map, const Tensor& sides, ResizeMethod method) override;
  Tensor Upsample(const Tensor& map, const Tensor& sides, int64_t) override {
    return Resize(map, sides, ResizeMethod::kNearestNeighbor);
  }
  Tensor Surround(const Tensor& map, Margins margins) override { return Padded(map, margins, 0); }
  Tensor Extend(const Tensor& map, const Tensor& sides) override;
  Tensor Crop(const Tensor& map, const Tensor& boxes, const Shape& result) override;

 private:
  Tensor Constant(std::string_view bytes, const Shape& shape, Tensor::Type type);
  Tensor Index(int32_t value);
  // For an op whose attribute T is the type of its first input and of its result.
  Tensor Typed(const char* op, const std::vector<Tensor>& inputs, NodeAttributes attributes = {},
               const char* output = "output");
  Tensor Padded(const Tensor& map, Margins margins, float value);
  Tensor PaddedFor(const Tensor& map, const Window& window, float value);

  saved::Function& function_;
};

}  // namespace boxwright::exporting
