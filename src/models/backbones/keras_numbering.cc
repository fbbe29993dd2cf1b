#include "models/backbones/keras_numbering.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <map>
#include <set>
#include <vector>

namespace boxwright {
namespace {

// The nodes as Keras meets them, going depth first from the outputs.
std::vector<Value> InVisitingOrder(const Graph& graph, Value input, std::span<const Value> outputs) {
  std::vector<Value> order;
  std::set<Value> seen = {input};
  std::vector<Value> pending(outputs.rbegin(), outputs.rend());
  while (!pending.empty()) {
    const Value value = pending.back();
    pending.pop_back();
    if (!seen.insert(value).second) continue;
    order.push_back(value);
    const std::vector<Value>& inputs = graph.nodes()[value].inputs;
    pending.insert(pending.end(), inputs.rbegin(), inputs.rend());
  }
  return order;
}

// The most layers that lie between each node and an output. A bias is part of the layer before it.
std::vector<int> Depths(const Graph& graph, std::vector<Value> values) {
  std::vector<int> depths(graph.nodes().size());
  std::ranges::sort(values, std::greater());
  for (const Value value : values) {
    const Node& node = graph.nodes()[value];
    const int depth = depths[value] + (std::holds_alternative<op::Bias>(node.op) ? 0 : 1);
    for (const Value input : node.inputs) depths[input] = std::max(depths[input], depth);
  }
  return depths;
}

int CountNumberedLayers(const Network& network) {
  std::set<std::string> layers;
  for (const Origin& origin : network.origins) {
    if (!origin.backbone_path.empty())
      layers.insert(origin.backbone_path.substr(0, origin.backbone_path.find('/')));
  }
  return static_cast<int>(layers.size());
}

// Calls visit(variable, its path within the model).
template <typename Visit>
void ForEachNumbered(const Graph& graph, Value input, std::span<const Value> outputs, int first,
                     const Visit& visit) {
  std::vector<Value> order = InVisitingOrder(graph, input, outputs);
  const std::vector<int> depths = Depths(graph, order);
  std::ranges::stable_sort(order, std::greater(), [&](Value value) { return depths[value]; });
  std::map<std::string, int> numbers;
  for (const Value value : order) {
    const Node& node = graph.nodes()[value];
    for (const VariableId id : VariablesOf(node.op)) {
      const int number = first + numbers.emplace(node.layer, numbers.size()).first->second;
      visit(id, fmt::format("layer_with_weights-{}{}", number,
                            graph.variables()[id].label.substr(node.layer.size())));
    }
  }
}

}  // namespace

void NumberKerasLayers(Network& network, Value input, std::span<const Value> outputs,
                       const std::string& path) {
  ForEachNumbered(network.graph, input, outputs, 0, [&](VariableId id, const std::string& own) {
    const Variable& variable = network.graph.variables()[id];
    if (variable.path == variable.label || variable.path.contains("/layer_with_weights-"))
      network.graph.SetPath(id, path + "/" + own);
  });
}

void NumberAsClassifier(Network& network, Value input, std::span<const Value> outputs) {
  ForEachNumbered(network.graph, input, outputs, CountNumberedLayers(network),
                  [&](VariableId id, const std::string& own) { network.origins[id].backbone_path = own; });
}

}  // namespace boxwright
