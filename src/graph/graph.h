#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "graph/ops.h"
#include "graph/variable.h"

namespace boxwright {

// The result of a node, and that node's index.
using Value = int;

struct Node {
  Op op;
  std::vector<Value> inputs;
  std::string layer;  // For messages and profiles. Nodes that make up one Keras layer share it.
  int channels = 0;
};

// A network as data. Nodes are in the order they run. Only channels are known here; batch, height and
// width come when a request binds them.
class Graph {
 public:
  Value Add(Op op, std::vector<Value> inputs, std::string layer);
  // A variable whose path is already taken is shared: the earlier one is returned.
  VariableId AddVariable(Variable variable);
  void SetPath(VariableId id, std::string path);
  void Freeze(VariableId id);

  const std::vector<Node>& nodes() const { return nodes_; }
  const std::vector<Variable>& variables() const { return variables_; }
  int channels(Value value) const { return nodes_[value].channels; }
  // The length of the flat array that holds every variable.
  int64_t flat_size() const { return flat_size_; }

 private:
  std::vector<Node> nodes_;
  std::vector<Variable> variables_;
  std::map<std::string, VariableId> paths_;
  int64_t flat_size_ = 0;
};

std::vector<VariableId> VariablesOf(const Op& op);

}  // namespace boxwright
