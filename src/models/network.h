#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "graph/graph.h"
#include "imaging/pixel_scaling.h"

namespace boxwright {

// Fine-tuning loads a network up to some part.
enum class Part { kBackbone, kNeck, kHead };

// Where else a variable is found than at its path.
struct Origin {
  Part part = Part::kHead;
  std::string tf1_name;       // In the original's TensorFlow 1 detection checkpoints.
  std::string backbone_path;  // From the Keras model of the backbone alone. Empty for other parts.
};

struct Network {
  Graph graph;
  std::vector<Origin> origins;  // One for each variable.
  PixelScaling scaling;
  Value image = 0;
  // The kernel of the layer that gives the classes' logits, whose last dimension is a multiple of their
  // columns.
  VariableId class_kernel = 0;
  int background_columns = 1;
  std::vector<VariableId> anchor_kernels;  // Their shapes tell of the anchors, whatever the classes.
  // Values that may be asked for by name: "features/0", "anchors", "box_encodings", "class_logits"...
  std::map<std::string, Value> landmarks;
};

inline bool UsesBatchStatistics(const Graph& graph) {
  return std::ranges::any_of(graph.nodes(), [](const Node& node) {
    const auto* norm = std::get_if<op::BatchNorm>(&node.op);
    return norm != nullptr && norm->batch_statistics;
  });
}

}  // namespace boxwright
