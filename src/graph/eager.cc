#include "graph/eager.h"

#include <algorithm>

namespace boxwright {
namespace {

template <typename... Ops>
bool Is(const Op& op) {
  return (std::holds_alternative<Ops>(op) || ...);
}

bool IsCurved(const Op& op) { return Is<op::Activation>(op) && IsCurve(std::get<op::Activation>(op).kind); }

bool IsNarrow(const Node& node, const std::vector<EagerValue>& values) {
  if (Is<op::Conv, op::TransposedConv, op::Depthwise>(node.op)) return true;
  return Is<op::Bias, op::BatchNorm, op::Activation, op::Add, op::Blend, op::Gate, op::Dropout, op::Concat,
            op::MaxPool, op::AveragePool, op::SpatialMean, op::Upsample, op::CropAndResize>(node.op) &&
         values[node.inputs[0]].narrow;
}

// The input must be an array of its own, which nothing else will read.
bool MayOverwrite(const Graph& graph, const Node& node, const std::vector<EagerValue>& values) {
  if (!Is<op::Bias, op::Activation, op::Add>(node.op) || IsCurved(node.op)) return false;
  const EagerValue& input = values[node.inputs[0]];
  return input.readers == 1 && !input.fed && !input.is_result &&
         Is<op::Conv, op::TransposedConv, op::Depthwise, op::Bias, op::BatchNorm, op::Add>(
             graph.nodes()[node.inputs[0]].op);
}

}  // namespace

bool ReadsNumbers(const Op& op, int input) {
  if (Is<op::Anchors>(op)) return false;
  if (Is<op::JoinRows>(op)) return input > 0;
  if (Is<op::Upsample, op::Inside>(op)) return input == 0;
  return !Is<op::CropAndResize>(op) || input < 2;
}

bool ReadsGoingBack(const Op& op, int input) {
  if (Is<op::WeightedSum, op::CropAndResize>(op)) return input == 1;
  return IsCurved(op) || Is<op::Conv, op::TransposedConv, op::Depthwise, op::BatchNorm, op::Blend, op::Gate,
                            op::BoxLoss, op::ClassLoss, op::HeatLoss>(op);
}

bool ReadsItselfGoingBack(const Op& op) { return Is<op::Activation>(op) && !IsCurved(op); }

Size ExtraPadding(const Window& window, Size input) {
  const Size output = window.Output(input);
  const Size before = window.Before(input);
  const auto along = [&](int Size::* side) {
    return std::max(
        (output.*side - 1) * window.stride + window.Reach().*side - input.*side - 2 * before.*side, 0);
  };
  return {along(&Size::height), along(&Size::width)};
}

EagerPlan PlanEagerly(const Graph& graph, const Request& request, Precision precision) {
  EagerPlan plan = {.gradient_floats = request.training ? graph.flat_size() : 0};
  for (const BoundValue& bound : Bind(graph, request)) plan.values.push_back({bound});
  for (Value value = 0; value < std::ssize(plan.values); ++value) {
    EagerValue& self = plan.values[value];
    self.last_reader = value;
    if (!self.needed || self.fed) continue;
    const Node& node = graph.nodes()[value];
    self.narrow = precision == Precision::kBf16 && IsNarrow(node, plan.values);
    self.overwrites = MayOverwrite(graph, node, plan.values);
    self.kept = self.has_gradient && ReadsItselfGoingBack(node.op);
    for (int i = 0; i < std::ssize(node.inputs); ++i) {
      EagerValue& input = plan.values[node.inputs[i]];
      if (ReadsNumbers(node.op, i)) input.last_reader = value;
      if (self.has_gradient && ReadsGoingBack(node.op, i)) input.kept = true;
    }
    const auto* norm = std::get_if<op::BatchNorm>(&node.op);
    if (request.training && norm != nullptr && norm->batch_statistics) {
      self.moments = plan.gradient_floats;
      plan.gradient_floats += int64_t{2} * node.channels;
    }
  }
  return plan;
}

}  // namespace boxwright
