#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "graph/binding.h"
#include "imaging/resizer.h"
#include "models/detectors/detector.h"

namespace boxwright::exporting {

// A convolution with its bias and batch norm folded in.
struct Layer {
  Window window;
  bool is_depthwise = false;
  int64_t inputs = 1;         // The channels that one output reads.
  std::vector<float> kernel;  // [height, width, inputs, outputs]
  std::vector<float> bias;
  std::optional<Shape> transposed_to;  // The result of an op::TransposedConv.

  int64_t outputs() const { return std::ssize(bias); }
  // The kernel with its axes in this order.
  std::vector<float> Arranged(const std::array<int, 4>& order) const;
};

// An op, with those after it that it can do on the way.
struct Step {
  Value first = 0;
  Value result = 0;
  std::optional<Layer> layer;
  ActivationKind activation = ActivationKind::kNone;  // Never a curve.
  std::vector<float> shares;                          // Of an op::Blend.
};

// What a detector does to one photo, as every format wants it.
struct Inference {
  Inference(const Detector& source, std::span<const float> weights, const Resizer& its_resizer);

  const Node& node(Value value) const { return detector.graph().nodes()[value]; }
  // These hold for the largest input, which is the only one if the resizer has a fixed size.
  const Shape& shape(Value value) const { return bound[value].shape; }
  std::vector<Box> AnchorsAt(Value value, const op::Anchors& op) const;
  Value detections() const { return request.results.front(); }

  template <typename Kind>
  const Kind* Find() const {
    for (const Step& step : steps) {
      if (const auto* found = std::get_if<Kind>(&node(step.first).op)) return found;
    }
    return nullptr;
  }

  const Detector& detector;
  Resizer resizer;
  Size size;
  Request request;
  std::vector<BoundValue> bound;
  std::vector<Step> steps;  // Without the values that are fed.
};

struct Margins {
  Size before;
  Size after;
};

// A window's padding, unless it depends on the size of the input.
std::optional<Margins> FixedMargins(const Window& window);
// Whether it is neither of TensorFlow's SAME and VALID, and so must be added beforehand.
bool NeedsOwnPadding(const Window& window);
// Whether, after that, it is VALID.
inline bool IsValid(const Window& window) {
  return window.padding == Padding::kValid || NeedsOwnPadding(window);
}

}  // namespace boxwright::exporting
