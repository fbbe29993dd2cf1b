#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/random.h"

namespace boxwright {

using Shape = std::vector<int64_t>;

int64_t ElementCount(const Shape& shape);
std::string ToString(const Shape& shape);

// How a variable starts. The default is Keras's: Glorot uniform.
struct Initializer {
  enum class Kind { kConstant, kNormal, kTruncatedNormal, kScaledUniform, kScaledTruncatedNormal };
  enum class Fan { kIn, kOut, kAverage };

  Kind kind = Kind::kScaledUniform;
  float mean = 0;       // Also the value of a constant.
  float deviation = 1;  // Before truncation.
  float factor = 1;     // The scaled kinds have a variance of factor / fan.
  Fan fan = Fan::kAverage;

  static Initializer Constant(float value) { return {.kind = Kind::kConstant, .mean = value}; }
};

// The loss gains l1 * sum(|w|) + l2 * sum(w^2) / 2.
struct Penalty {
  float l1 = 0;
  float l2 = 0;
};

struct Variable {
  enum class Role {
    kTrained,
    kFrozen,
    kStatistic,  // A moving mean or variance: its "gradient" is the amount to subtract from it.
  };

  std::string path;   // The edges that lead to it in the original's checkpoints.
  std::string label;  // Its layer and name in Keras: "block_1_expand/kernel".
  std::string alias;  // Another name for the edge to its layer, which checkpoints must have too.
  Shape shape;
  Initializer initializer;
  Penalty penalty;
  Role role = Role::kTrained;
  int64_t offset = 0;  // Weights, gradients and optimiser slots are flat arrays with one layout.

  int64_t size() const { return ElementCount(shape); }
  template <typename T>
  std::span<T> In(std::span<T> flat) const {
    return flat.subspan(offset, size());
  }
};

void Initialize(const Variable& variable, Random random, std::span<float> values);

}  // namespace boxwright
