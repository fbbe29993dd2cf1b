#pragma once

#include <span>

#include "graph/graph.h"

namespace boxwright {

// The height and width of an image.
inline Size SizeOf(const Shape& image) {
  return {static_cast<int>(image.at(1)), static_cast<int>(image.at(2))};
}

// Checks a node's inputs too.
Shape InferShape(const Node& node, std::span<const Shape> inputs);

}  // namespace boxwright
