#pragma once

#include <vector>

#include "graph/executor.h"

namespace boxwright {

// What a request makes of one value.
struct BoundValue {
  bool needed = false;
  bool fed = false;
  bool is_result = false;
  // It depends on a trained variable, and a loss depends on it.
  bool has_gradient = false;
  int readers = 0;
  Shape shape;
};

// One entry for each of the graph's values. Throws an Error if the image's size does not suit the network.
std::vector<BoundValue> Bind(const Graph& graph, const Request& request);

// Whether a gradient flows from an op's result to its input at this position.
bool PassesGradient(const Op& op, int input);

}  // namespace boxwright
