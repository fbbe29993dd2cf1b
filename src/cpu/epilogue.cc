#include "cpu/epilogue.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace boxwright::cpu {

Epilogue::Epilogue(const Graph& graph, int64_t channels, bool training)
    : graph_(&graph), channels_(channels), training_(training), scale_(channels, 1) {
  for (auto* coefficients : {&shift_, &mean_, &variance_, &of_raw_, &constant_})
    coefficients->resize(channels);
}

bool Epilogue::Absorb(const Op& op) {
  if (const auto* activation = std::get_if<op::Activation>(&op);
      activation && activation_ == ActivationKind::kNone) {
    activation_ = activation->kind;
  } else if (const auto* bias = std::get_if<op::Bias>(&op); bias && empty()) {
    bias_ = bias->bias;
  } else if (const auto* norm = std::get_if<op::BatchNorm>(&op); norm && !norm_ && !activates()) {
    norm_ = *norm;
  } else {
    return false;
  }
  return true;
}

void Epilogue::PrepareForward(std::span<const float> weights, std::span<const double> mean,
                              std::span<const double> variance, int64_t count) {
  if (bias_) std::ranges::copy(variable(*bias_).In(weights), shift_.begin());
  if (!norm_) return;
  count_ = count;
  if (needs_moments()) {
    std::ranges::copy(mean, mean_.begin());
    std::ranges::copy(variance, variance_.begin());
  } else {
    // The means are those of the raw values, which lack the bias.
    for (int64_t c = 0; c < channels_; ++c)
      mean_[c] = variable(norm_->mean).In(weights)[c] - BiasOf(weights, c);
    std::ranges::copy(variable(norm_->variance).In(weights), variance_.begin());
  }
  const float* gamma = norm_->gamma ? variable(*norm_->gamma).In(weights).data() : nullptr;
  const float* beta = norm_->beta ? variable(*norm_->beta).In(weights).data() : nullptr;
  for (int64_t c = 0; c < channels_; ++c) {
    scale_[c] = (gamma != nullptr ? gamma[c] : 1) / std::sqrt(variance_[c] + norm_->epsilon);
    shift_[c] = (beta != nullptr ? beta[c] : 0) - mean_[c] * scale_[c];
  }
}

void Epilogue::PrepareBackward(std::span<const double> plain, std::span<const double> weighted,
                               std::span<float> gradients) {
  const auto add = [&](std::optional<VariableId> id, const auto& slope) {
    if (!id || variable(*id).role != Variable::Role::kTrained) return;
    const std::span<float> gradient = variable(*id).In(gradients);
    for (int64_t c = 0; c < channels_; ++c) gradient[c] += static_cast<float>(slope(c));
  };
  add(norm_ ? norm_->beta : bias_, [&](int64_t c) { return plain[c]; });
  if (!norm_) return;
  add(norm_->gamma, [&](int64_t c) { return weighted[c] / std::sqrt(variance_[c] + norm_->epsilon); });
  // A batch's own mean takes a bias away again.
  if (!needs_moments()) return add(bias_, [&](int64_t c) { return plain[c] * scale_[c]; });
  for (int64_t c = 0; c < channels_; ++c) {
    const double share = scale_[c] / static_cast<double>(count_);
    const double of_raw = -share * weighted[c] / (variance_[c] + norm_->epsilon);
    of_raw_[c] = static_cast<float>(of_raw);
    constant_[c] = static_cast<float>(-share * plain[c] - of_raw * mean_[c]);
  }
}

void Epilogue::MoveStatistics(std::span<const float> weights, std::span<float> gradients) const {
  if (!needs_moments()) return;
  const auto move = [&](VariableId id, const auto& of_batch) {
    const std::span<const float> moving = variable(id).In(weights);
    const std::span<float> loss = variable(id).In(gradients);
    for (int64_t c = 0; c < channels_; ++c) loss[c] += (moving[c] - of_batch(c)) * (1 - norm_->decay);
  };
  const float factor =
      norm_->unbiased ? static_cast<float>(count_) / static_cast<float>(std::max<int64_t>(count_ - 1, 1)) : 1;
  move(norm_->mean, [&](int64_t c) { return mean_[c] + BiasOf(weights, c); });
  move(norm_->variance, [&](int64_t c) { return variance_[c] * factor; });
}

Affine Epilogue::affine(int64_t first_channel) const {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  return {&scale_[first_channel],
          &shift_[first_channel],
          &mean_[first_channel],
          makes_zeros() ? 0 : -kInfinity,
          activation_ == ActivationKind::kRelu6 ? 6 : kInfinity,
          is_curved() ? activation_ : ActivationKind::kNone};
}

GradientForm Epilogue::gradient_form(int64_t first_channel) const {
  if (!needs_moments()) return {&scale_[first_channel], nullptr, nullptr};
  return {&scale_[first_channel], &of_raw_[first_channel], &constant_[first_channel]};
}

}  // namespace boxwright::cpu
