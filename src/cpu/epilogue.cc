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
  } else if (const auto* norm = std::get_if<op::BatchNorm>(&op); norm && empty()) {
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
    std::ranges::copy(variable(norm_->mean).In(weights), mean_.begin());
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
  if (!needs_moments()) return;
  for (int64_t c = 0; c < channels_; ++c) {
    const double share = scale_[c] / static_cast<double>(count_);
    const double of_raw = -share * weighted[c] / (variance_[c] + norm_->epsilon);
    of_raw_[c] = static_cast<float>(of_raw);
    constant_[c] = static_cast<float>(-share * plain[c] - of_raw * mean_[c]);
  }
}

void Epilogue::MoveStatistics(std::span<const float> weights, std::span<float> gradients) const {
  if (!needs_moments()) return;
  const auto move = [&](VariableId id, const AlignedFloats& batch, float factor) {
    const std::span<const float> moving = variable(id).In(weights);
    const std::span<float> loss = variable(id).In(gradients);
    for (int64_t c = 0; c < channels_; ++c) loss[c] += (moving[c] - batch[c] * factor) * (1 - norm_->decay);
  };
  move(norm_->mean, mean_, 1);
  move(norm_->variance, variance_,
       static_cast<float>(count_) / static_cast<float>(std::max<int64_t>(count_ - 1, 1)));
}

Affine Epilogue::affine(int64_t first_channel) const {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  return {&scale_[first_channel], &shift_[first_channel], &mean_[first_channel],
          activation_ == ActivationKind::kNone ? -kInfinity : 0,
          activation_ == ActivationKind::kRelu6 ? 6 : kInfinity};
}

GradientForm Epilogue::gradient_form(int64_t first_channel) const {
  if (!needs_moments()) return {&scale_[first_channel], nullptr, nullptr};
  return {&scale_[first_channel], &of_raw_[first_channel], &constant_[first_channel]};
}

}  // namespace boxwright::cpu
