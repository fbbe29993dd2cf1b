#include "graph/variable.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

namespace boxwright {
namespace {

// The deviation of a unit normal that is cut off at two deviations.
constexpr float kTruncatedDeviation = 0.87962566F;

float TruncatedNormal(Random& random) {
  float value = random.Normal();
  while (std::abs(value) > 2) value = random.Normal();
  return value;
}

// As in Keras, the last two dimensions count as input and output, in a depthwise kernel too.
float ScaledVariance(const Initializer& initializer, const Shape& shape) {
  const auto count = static_cast<float>(ElementCount(shape));
  const float fan_in = shape.size() < 2 ? count : count / static_cast<float>(shape.back());
  const float fan_out = shape.size() < 2 ? count : count / static_cast<float>(shape[shape.size() - 2]);
  if (initializer.fan == Initializer::Fan::kAverage) return 2 * initializer.factor / (fan_in + fan_out);
  return initializer.factor / (initializer.fan == Initializer::Fan::kIn ? fan_in : fan_out);
}

}  // namespace

int64_t ElementCount(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
}

std::string ToString(const Shape& shape) { return fmt::format("[{}]", fmt::join(shape, ",")); }

void Initialize(const Variable& variable, Random random, std::span<float> values) {
  const Initializer& rule = variable.initializer;
  const float deviation = std::sqrt(ScaledVariance(rule, variable.shape));
  switch (rule.kind) {
    case Initializer::Kind::kConstant:
      std::ranges::fill(values, rule.mean);
      break;
    case Initializer::Kind::kNormal:
      for (float& value : values) value = rule.mean + rule.deviation * random.Normal();
      break;
    case Initializer::Kind::kTruncatedNormal:
      for (float& value : values) value = rule.mean + rule.deviation * TruncatedNormal(random);
      break;
    case Initializer::Kind::kScaledUniform:
      for (float& value : values) value = deviation * std::sqrt(3.F) * random.Uniform(-1, 1);
      break;
    case Initializer::Kind::kScaledTruncatedNormal:
      for (float& value : values) value = deviation / kTruncatedDeviation * TruncatedNormal(random);
      break;
  }
}

}  // namespace boxwright
