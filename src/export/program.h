#pragma once

#include <numeric>
#include <span>
#include <string>
#include <vector>

#include "export/inference.h"

namespace boxwright::exporting {

struct Tensor {
  enum class Type { kByte, kFloat, kIndex, kText, kTruth };

  std::string name;
  Type type = Type::kFloat;
};

// The first eight take two tensors, and broadcast. kQuotient is for indices, and kAbove gives the floats 1
// and 0.
enum class Fn {
  kAdd,
  kSub,
  kMul,
  kDiv,
  kQuotient,
  kMin,
  kMax,
  kAbove,
  kExp,
  kRound,
  kSigmoid,
  kSoftmax,
  kRelu,
  kRelu6
};
enum class Reduction { kSum, kMin, kMax, kMean };

// The few tensor operations that a detector is written in, for TensorFlow and ONNX alike. Each adds to the
// format's graph. A *map* is a batch of images, with its axes in the order that the format likes.
class Program {
 public:
  // Of the boxes that suppression keeps, group by group and best first.
  struct Kept {
    Tensor groups;
    Tensor rows;
  };
  struct Suppression {
    int groups = 1;
    bool shares_boxes = true;
    int most_in_group = 0;
    float iou_threshold = 0;
    float score_threshold = 0;
  };

  virtual ~Program() = default;

  virtual Tensor Floats(std::span<const float> values, const Shape& shape) = 0;
  virtual Tensor Indices(const std::vector<int64_t>& values) = 0;

  virtual Tensor Apply(Fn fn, const std::vector<Tensor>& inputs) = 0;
  virtual Tensor Cast(const Tensor& x, Tensor::Type type) = 0;
  // The axes stay, with a length of 1.
  virtual Tensor Reduce(Reduction reduction, const Tensor& x, const std::vector<int64_t>& axes) = 0;
  // Along the first axis, which goes.
  virtual Tensor PlaceOfMax(const Tensor& x) = 0;
  // Of a list, the largest first, and the earlier of equals.
  virtual Tensor PlacesOfLargest(const Tensor& x, int count) = 0;
  // `boxes` is [groups or 1, rows, 4], and `scores` [groups, rows].
  virtual Kept Suppress(const Tensor& boxes, const Tensor& scores, const Suppression& settings) = 0;

  virtual Tensor ShapeOf(const Tensor& x) = 0;
  virtual Tensor Reshape(const Tensor& x, const Shape& shape) = 0;
  virtual Tensor Transpose(const Tensor& x, const std::vector<int64_t>& order) = 0;
  virtual Tensor Concat(const std::vector<Tensor>& parts, int axis) = 0;
  virtual Tensor Gather(const Tensor& x, const Tensor& indices, int axis) = 0;
  // The start of each of its three axes, as long as `lengths` says.
  virtual Tensor Start(const Tensor& x, const Tensor& lengths) = 0;

  virtual bool has_channels_first() const = 0;
  virtual Tensor Convolve(const Tensor& map, const Layer& layer) = 0;
  virtual Tensor Pool(const Tensor& map, const Window& window, Reduction reduction) = 0;
  // `sides` are a height and a width. This one is for a photo.
  virtual Tensor Resize(const Tensor& map, const Tensor& sides, ResizeMethod method) = 0;
  // As op::Upsample. For sides of twice the length, or one less, that is to take the nearest pixels.
  virtual Tensor Upsample(const Tensor& map, const Tensor& sides, int64_t channels) = 0;
  // With zeros, all round.
  virtual Tensor Surround(const Tensor& map, Margins margins) = 0;
  // With zeros, below and to the right.
  virtual Tensor Extend(const Tensor& map, const Tensor& sides) = 0;
  // As op::CropAndResize, of one image and of boxes within 0..1.
  virtual Tensor Crop(const Tensor& map, const Tensor& boxes, const Shape& result) = 0;

  Tensor Number(float value) { return Floats({&value, 1}, {}); }
  Tensor List(const std::vector<float>& values) { return Floats(values, {std::ssize(values)}); }
  Tensor Pick(const Tensor& x, const std::vector<int64_t>& indices, int axis) {
    return Gather(x, Indices(indices), axis);
  }
  Tensor Slice(const Tensor& x, int64_t first, int64_t count, int axis) {
    std::vector<int64_t> indices(count);
    std::ranges::iota(indices, first);
    return Pick(x, indices, axis);
  }

  int height_axis() const { return has_channels_first() ? 2 : 1; }
  int channel_axis() const { return has_channels_first() ? 1 : 3; }
  Tensor ToMap(const Tensor& x) { return has_channels_first() ? Transpose(x, {0, 3, 1, 2}) : x; }
  Tensor FromMap(const Tensor& map) { return has_channels_first() ? Transpose(map, {0, 2, 3, 1}) : map; }

  Tensor Add(const Tensor& a, const Tensor& b) { return Apply(Fn::kAdd, {a, b}); }
  Tensor Sub(const Tensor& a, const Tensor& b) { return Apply(Fn::kSub, {a, b}); }
  Tensor Mul(const Tensor& a, const Tensor& b) { return Apply(Fn::kMul, {a, b}); }
  Tensor Div(const Tensor& a, const Tensor& b) { return Apply(Fn::kDiv, {a, b}); }
  Tensor Above(const Tensor& a, const Tensor& b) { return Apply(Fn::kAbove, {a, b}); }
  Tensor Clamp(const Tensor& x, const Tensor& low, const Tensor& high) {
    return Apply(Fn::kMax, {Apply(Fn::kMin, {x, high}), low});
  }
};

}  // namespace boxwright::exporting
