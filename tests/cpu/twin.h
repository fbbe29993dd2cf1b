#pragma once

#include <map>
#include <vector>

#include "graph/executor.h"

namespace boxwright::testing {

// Everything that a pass is given.
struct Numbers {
  std::vector<float> weights;
  std::map<Value, std::vector<float>> feeds;
  Random random{0};
};

struct TwinOutcome {
  std::map<Value, Shape> shapes;
  std::map<Value, std::vector<double>> results;  // The losses too.
  std::vector<double> gradients;
  // How near any value came to a corner of a ReLU or a maximum, relative to the largest in its array.
  double corner_distance = 1;
};

// The graph's unfused definition, in doubles. It knows only how to go forward; a tape gives the gradients.
TwinOutcome RunTwin(const Graph& graph, const Request& request, const Numbers& numbers);

}  // namespace boxwright::testing
