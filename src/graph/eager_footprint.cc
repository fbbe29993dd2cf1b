#include "graph/eager_footprint.h"

#include <algorithm>
#include <bit>

#include "base/overloaded.h"
#include "base/pages.h"
#include "graph/shapes.h"

namespace boxwright {
namespace {

// What it costs a GPU to read or write a number, in multiplications.
constexpr double kCostOfMoving = 40;
constexpr int64_t kTableBytesPerValue = 256;
// Each pixel of a crop blends four, each with an index and a weight, and LibTorch notes each one's pixel.
constexpr int64_t kBytesPerCropPixel = 4 * (8 + 4 + 8) + 3 * 8;

int64_t WideBytes(const BoundValue& value) { return ElementCount(value.shape) * kFloatBytes; }
int64_t Bytes(const EagerValue& value) { return WideBytes(value) / (value.narrow ? 2 : 1); }
// LibTorch rounds pinned memory up to a power of two.
int64_t Pinned(int64_t bytes) { return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(bytes))); }

// What an op of src/torch/ops takes beyond its inputs, its result and their gradients.
struct Extra {
  int64_t forward = 0;
  int64_t backward = 0;
  int64_t saved = 0;  // From one to the other.
};

struct Extras {
  const Graph& graph;
  const EagerValue& self;
  const EagerValue& first;

  // The first input, in the result's type and with the padding that has to be stored.
  int64_t Prepared(const Window& window) const {
    const Size size = SizeOf(first.shape);
    const Size extra = ExtraPadding(window, size);
    const int64_t bytes = WideBytes(first) / (self.narrow ? 2 : 1);
    const int64_t padded =
        bytes / Pixels(size) * Pixels({size.height + extra.height, size.width + extra.width});
    return (extra == Size() ? 0 : padded) + (self.narrow == first.narrow ? 0 : bytes);
  }

  template <OneOf<op::Conv, op::Depthwise> Layer>
  Extra operator()(const Layer& op) const {
    const int64_t input = Prepared(op.window);
    return {input, input * (first.has_gradient ? 2 : 1) + graph.variables()[op.kernel].size() * kFloatBytes};
  }
  Extra operator()(const op::AveragePool& op) const {
    return {Prepared(op.window), 2 * Prepared(op.window) + Bytes(first) + Bytes(self)};
  }
  Extra operator()(const op::MaxPool& op) const {
    return {Prepared(op.window), Prepared(op.window) + std::max(Prepared(op.window), Bytes(first)),
            2 * WideBytes(self)};
  }
  Extra operator()(const op::TransposedConv& op) const {
    return {2 * Bytes(self), 2 * Bytes(self) + graph.variables()[op.kernel].size() * kFloatBytes};
  }
  Extra operator()(const op::Activation& op) const { return {0, IsCurve(op.kind) ? 2 * Bytes(self) : 0}; }
  Extra operator()(const op::Blend&) const { return {0, Bytes(self)}; }
  Extra operator()(const op::Gate&) const { return {0, Bytes(self)}; }
  Extra operator()(const op::Dropout& op) const {
    return op.whole_images ? Extra() : Extra{WideBytes(self), WideBytes(self), WideBytes(self)};
  }
  Extra operator()(const op::Upsample&) const { return {4 * Bytes(first), 4 * Bytes(first)}; }
  Extra operator()(const op::CropAndResize&) const {
    const int64_t table = ElementCount(self.shape) / self.shape.back() * kBytesPerCropPixel;
    return {table, table};
  }
  Extra operator()(const op::JoinRows&) const { return {Bytes(self)}; }
  Extra operator()(const op::DecodeBoxes&) const { return {3 * Bytes(self)}; }
  Extra operator()(const op::Scores&) const { return {Bytes(self)}; }
  Extra operator()(const op::BoxLoss&) const { return {24 * Bytes(self), 24 * Bytes(self)}; }
  Extra operator()(const op::ClassLoss&) const {
    return {2 * WideBytes(first) + 10 * Bytes(self), WideBytes(first) + 10 * Bytes(self)};
  }
  Extra operator()(const op::HeatLoss&) const { return {4 * WideBytes(first), 4 * WideBytes(first)}; }
  Extra operator()(const op::WeightedSum&) const { return {WideBytes(first)}; }
  Extra operator()(const auto&) const { return {}; }
};

// Goes through a pass as the executor does, counting bytes.
class Rehearsal {
 public:
  Rehearsal(const Graph& graph, const EagerPlan& plan)
      : graph_(graph),
        values_(plan.values),
        held_(values_.size()),
        saved_(values_.size()),
        gradients_(values_.size()) {
    const auto count = static_cast<Value>(values_.size());
    for (Value value = 0; value < count; ++value) {
      if (values_[value].needed && !values_[value].fed) Forward(value);
    }
    for (Value value = count - 1; value >= 0; --value) {
      if (values_[value].has_gradient) Backward(value);
    }
  }

  int64_t peak() const { return peak_; }

 private:
  Extra ExtraOf(Value value) const {
    const Node& node = graph_.nodes()[value];
    return std::visit(Extras{graph_, values_[value], values_[node.inputs.at(0)]}, node.op);
  }
  void Set(int64_t& entry, int64_t bytes) {
    in_use_ += bytes - entry;
    entry = bytes;
  }

  void Forward(Value value) {
    const Node& node = graph_.nodes()[value];
    const EagerValue& self = values_[value];
    const Extra extra = ExtraOf(value);
    for (int i = 0; i < std::ssize(node.inputs); ++i) {
      if (ReadsNumbers(node.op, i)) Set(held_[node.inputs[i]], Bytes(values_[node.inputs[i]]));
    }
    if (self.overwrites) Set(held_[node.inputs[0]], 0);
    Set(held_[value], Bytes(self));
    peak_ = std::max(peak_, in_use_ + extra.forward + extra.saved);
    if (self.has_gradient) Set(saved_[value], extra.saved);
    const auto drop_if_done = [&](Value one) {
      if (values_[one].last_reader <= value && !values_[one].kept && !values_[one].is_result)
        Set(held_[one], 0);
    };
    std::ranges::for_each(node.inputs, drop_if_done);
    drop_if_done(value);
  }

  void Backward(Value value) {
    const Node& node = graph_.nodes()[value];
    if (!ReadsItselfGoingBack(node.op) && !values_[value].is_result) Set(held_[value], 0);
    int64_t passing = ExtraOf(value).backward;
    for (int i = 0; i < std::ssize(node.inputs); ++i) {
      const EagerValue& input = values_[node.inputs[i]];
      if (!input.has_gradient || !PassesGradient(node.op, i)) continue;
      // A second gradient is added to the first in a third array.
      if (gradients_[node.inputs[i]] > 0) passing += 2 * Bytes(input);
      Set(gradients_[node.inputs[i]], Bytes(input));
    }
    peak_ = std::max(peak_, in_use_ + passing);
    if (!values_[value].is_result) Set(held_[value], 0);
    Set(saved_[value], 0);
    Set(gradients_[value], 0);
  }

  const Graph& graph_;
  const std::vector<EagerValue>& values_;
  std::vector<int64_t> held_, saved_, gradients_;
  int64_t in_use_ = 0;
  int64_t peak_ = 0;
};

std::optional<VariableId> KernelOf(const Op& op) {
  using Id = std::optional<VariableId>;
  return std::visit(Overloaded{[](const KernelOp auto& layer) { return Id(layer.kernel); },
                               [](const auto&) { return Id(); }},
                    op);
}

}  // namespace

Footprint EagerFootprint(const Graph& graph, const EagerPlan& plan, Precision precision) {
  const int64_t weights = graph.flat_size() * kFloatBytes;
  const int64_t gradients = plan.gradient_floats * kFloatBytes;
  // The kernels are there a second time, in LibTorch's layout.
  const int64_t kernels = precision == Precision::kBf16 ? weights / 2 : weights;
  Footprint footprint = {.arena = Pinned(weights) + Pinned(gradients),
                         .tables = kTableBytesPerValue * std::ssize(plan.values),
                         .gpu = weights + kernels + gradients + Rehearsal(graph, plan).peak()};
  for (Value value = 0; value < std::ssize(plan.values); ++value) {
    const EagerValue& self = plan.values[value];
    if (!self.needed) continue;
    const Op& op = graph.nodes()[value].op;
    const Op& reader = graph.nodes()[self.last_reader].op;
    const bool goes_to_host =
        std::holds_alternative<op::Nms>(reader) || std::holds_alternative<op::Peaks>(reader);
    const auto* dropout = std::get_if<op::Dropout>(&op);
    if (self.fed || self.is_result || goes_to_host || (dropout != nullptr && !dropout->whole_images))
      footprint.arena += Pinned(WideBytes(self));
    if (self.fed) continue;
    if (std::holds_alternative<op::Anchors>(op)) footprint.tables += WideBytes(self);
    double cost = kCostOfMoving;
    if (const std::optional<VariableId> kernel = KernelOf(op))
      cost += static_cast<double>(graph.variables()[*kernel].size()) / graph.channels(value);
    footprint.work += cost * static_cast<double>(ElementCount(self.shape)) * (self.has_gradient ? 3 : 1);
  }
  return footprint;
}

}  // namespace boxwright
