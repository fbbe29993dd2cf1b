#include "graph/binding.h"

#include <algorithm>

#include "base/error.h"
#include "base/overloaded.h"
#include "graph/shapes.h"

namespace boxwright {
namespace {

void MarkNeeded(const Graph& graph, const Request& request, std::vector<BoundValue>& values) {
  for (const auto& list : {request.results, request.losses}) {
    for (const Value value : list) values[value].needed = values[value].is_result = true;
  }
  for (const auto& [value, shape] : request.feeds) {
    Require(!shape.empty() && shape.back() == graph.channels(value), "a feed has the wrong channels");
    values[value].needed = values[value].fed = true;
    values[value].shape = shape;
  }
  for (auto value = static_cast<Value>(values.size()) - 1; value >= 0; --value) {
    if (!values[value].needed || values[value].fed) continue;
    for (const Value input : graph.nodes()[value].inputs) {
      values[input].needed = true;
      ++values[input].readers;
    }
  }
}

void MarkGradients(const Graph& graph, const Request& request, std::vector<BoundValue>& values) {
  const auto count = static_cast<Value>(values.size());
  std::vector<bool> learns(count);
  for (Value value = 0; value < count; ++value) {
    if (!values[value].needed || values[value].fed) continue;
    const Node& node = graph.nodes()[value];
    learns[value] = std::ranges::any_of(VariablesOf(node.op), [&](VariableId id) {
      return graph.variables()[id].role == Variable::Role::kTrained;
    });
    for (int i = 0; i < std::ssize(node.inputs); ++i) {
      if (PassesGradient(node.op, i) && learns[node.inputs[i]]) learns[value] = true;
    }
  }
  for (const Value loss : request.losses) values[loss].has_gradient = learns[loss];
  for (Value value = count - 1; value >= 0; --value) {
    if (!values[value].has_gradient) continue;
    const Node& node = graph.nodes()[value];
    for (int i = 0; i < std::ssize(node.inputs); ++i) {
      if (PassesGradient(node.op, i) && learns[node.inputs[i]]) values[node.inputs[i]].has_gradient = true;
    }
  }
}

}  // namespace

bool PassesGradient(const Op& op, int input) {
  return std::visit(
      [input]<typename T>(const T&) {
        if (OneOf<T, op::Add, op::Blend, op::Gate, op::Concat>) return true;
        if (OneOf<T, op::JoinRows>) return input > 0;
        return input == 0 && !OneOf<T, op::Columns, op::Anchors, op::Inside, op::DecodeBoxes, op::Scores,
                                    op::Nms, op::Peaks>;
      },
      op);
}

std::vector<BoundValue> Bind(const Graph& graph, const Request& request) {
  std::vector<BoundValue> values(graph.nodes().size());
  MarkNeeded(graph, request, values);
  for (Value value = 0; value < std::ssize(values); ++value) {
    if (!values[value].needed || values[value].fed) continue;
    const Node& node = graph.nodes()[value];
    std::vector<Shape> inputs;
    inputs.reserve(node.inputs.size());
    for (const Value input : node.inputs) inputs.push_back(values[input].shape);
    values[value].shape = InferShape(node, inputs);
  }
  for (const Value loss : request.losses) {
    Require(ElementCount(values[loss].shape) == 1, "a loss is not one number");
    Require(std::ranges::count(request.losses, loss) == 1, "a loss is listed twice");
  }
  if (request.training) MarkGradients(graph, request, values);
  return values;
}

}  // namespace boxwright
