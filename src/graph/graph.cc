#include "graph/graph.h"

#include <utility>

#include "base/arithmetic.h"
#include "base/error.h"
#include "base/overloaded.h"

namespace boxwright {
namespace {

constexpr int kFloatsPerCacheLine = 16;

int ChannelsOf(const Graph& graph, const Op& op, std::span<const Value> inputs) {
  return std::visit(
      Overloaded{
          [](const op::Input& input) { return input.channels; },
          [&](const op::Conv& conv) { return static_cast<int>(graph.variables()[conv.kernel].shape.back()); },
          [&](const op::TransposedConv& conv) {
            return static_cast<int>(graph.variables()[conv.kernel].shape[2]);
          },
          [&](const op::Concat&) {
            int channels = 0;
            for (const Value input : inputs) channels += graph.channels(input);
            return channels;
          },
          [](const op::JoinRows& join) { return join.columns; },
          [](const op::Columns& columns) { return static_cast<int>(columns.picks.size()); },
          [](const op::Anchors&) { return 4; },
          [](const OneOf<op::Nms, op::Peaks> auto&) { return int{op::Nms::kColumns}; },
          [&]<typename T>(const T&) {
            const bool reduces =
                OneOf<T, op::Inside, op::BoxLoss, op::ClassLoss, op::HeatLoss, op::WeightedSum>;
            return reduces ? 1 : graph.channels(inputs[0]);
          },
      },
      op);
}

}  // namespace

Value Graph::Add(Op op, std::vector<Value> inputs, std::string layer) {
  const auto value = static_cast<Value>(nodes_.size());
  for (const Value input : inputs) Require(0 <= input && input < value, "a node reads a later one");
  const int channels = ChannelsOf(*this, op, inputs);
  nodes_.push_back({std::move(op), std::move(inputs), std::move(layer), channels});
  return value;
}

VariableId Graph::AddVariable(Variable variable) {
  const auto [entry, is_new] = paths_.emplace(variable.path, static_cast<VariableId>(variables_.size()));
  if (is_new) {
    variable.offset = flat_size_;
    flat_size_ += RoundUp(variable.size(), kFloatsPerCacheLine);
    variables_.push_back(std::move(variable));
  } else {
    Require(variables_[entry->second].shape == variable.shape, "two shapes for " + variable.path);
  }
  return entry->second;
}

void Graph::SetPath(VariableId id, std::string path) {
  paths_.erase(variables_[id].path);
  Require(paths_.emplace(path, id).second, "two variables at " + path);
  variables_[id].path = std::move(path);
}

void Graph::Freeze(VariableId id) {
  if (variables_[id].role == Variable::Role::kTrained) variables_[id].role = Variable::Role::kFrozen;
}

std::vector<VariableId> VariablesOf(const Op& op) {
  using Ids = std::vector<VariableId>;
  return std::visit(Overloaded{
                        [](const KernelOp auto& layer) { return Ids{layer.kernel}; },
                        [](const op::Blend& blend) { return Ids{blend.weights}; },
                        [](const op::Bias& bias) { return Ids{bias.bias}; },
                        [](const op::BatchNorm& norm) {
                          Ids ids = {norm.mean, norm.variance};
                          if (norm.gamma) ids.push_back(*norm.gamma);
                          if (norm.beta) ids.push_back(*norm.beta);
                          return ids;
                        },
                        [](const auto&) { return Ids{}; },
                    },
                    op);
}

}  // namespace boxwright
