#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "models/settings.h"

namespace boxwright {

// What PyTorch calls a convolution and the batch norm after it.
struct TorchUnit {
  std::string conv;
  std::string norm;
};

// How one library names and runs one kind of backbone.
struct TorchLayout {
  std::string_view title;
  std::string_view marker;   // A tensor that tells this layout from the others, less any `wrapper`.
  std::string_view wrapper;  // What a classifier puts before the names of its backbone.
  std::string_view classifier;
  const Backbone* backbone;  // Or one that differs from it in depth alone.
  Dialect dialect;
  // From the unit's name in slim, such as "block1/unit_1/bottleneck_v1/conv1". None for another backbone's.
  std::optional<TorchUnit> (*translate)(const std::string& unit);
  bool needs_config = false;  // Networks that compute otherwise have the same tensors.
};

std::span<const TorchLayout> TorchLayouts();

}  // namespace boxwright
