#include "engine/optimizer.h"

#include <cmath>

#include "base/overloaded.h"
#include "engine/schedule.h"

namespace boxwright {
namespace {

// The original passes neither on from the config.
constexpr float kAdamBeta1 = 0.9F;
constexpr float kAdamBeta2 = 0.999F;
constexpr float kRmsPropRho = 0.9F;

struct Arrays {
  int64_t count;
  const float* __restrict gradients;
  float* __restrict weights;
  float* __restrict first;
  float* __restrict second;
};

void Apply(Momentum rule, int64_t, float rate, float factor, Arrays a) {
  for (int64_t i = 0; i < a.count; ++i) {
    a.first[i] = rule.momentum * a.first[i] - rate * (factor * a.gradients[i]);
    a.weights[i] += a.first[i];
  }
}

void Apply(Adam rule, int64_t step, float rate, float factor, Arrays a) {
  const auto count = static_cast<double>(step + 1);
  const auto pace = static_cast<float>(rate * std::sqrt(1 - std::pow(kAdamBeta2, count)) /
                                       (1 - std::pow(kAdamBeta1, count)));
  for (int64_t i = 0; i < a.count; ++i) {
    const float gradient = factor * a.gradients[i];
    a.first[i] += (gradient - a.first[i]) * (1 - kAdamBeta1);
    a.second[i] += (gradient * gradient - a.second[i]) * (1 - kAdamBeta2);
    a.weights[i] -= pace * a.first[i] / (std::sqrt(a.second[i]) + rule.epsilon);
  }
}

void Apply(RmsProp rule, int64_t step, float rate, float factor, Arrays a) {
  const float pace = rate / (1 + rule.rate_decay * static_cast<float>(step));
  // Without momentum, Keras adds epsilon after the root.
  const float within = rule.momentum > 0 ? rule.epsilon : 0;
  const float after = rule.epsilon - within;
  for (int64_t i = 0; i < a.count; ++i) {
    const float gradient = factor * a.gradients[i];
    a.first[i] += (gradient * gradient - a.first[i]) * (1 - kRmsPropRho);
    a.second[i] = rule.momentum * a.second[i] + pace * gradient / (std::sqrt(a.first[i] + within) + after);
    a.weights[i] -= a.second[i];
  }
}

}  // namespace

Optimizer::Optimizer(const OptimizerSettings& settings, int64_t size) : settings_(settings) {
  using Names = std::vector<std::string>;
  const Names names = std::visit(Overloaded{[](const Momentum&) { return Names{"momentum"}; },
                                            [](const Adam&) { return Names{"m", "v"}; },
                                            [](const RmsProp&) { return Names{"rms", "momentum"}; }},
                                 settings.method);
  for (const std::string& name : names) slots_.push_back({name, Pages(size)});
}

void Optimizer::Update(int64_t step, Range range, float gradient_factor, std::span<const float> gradients,
                       std::span<float> weights) {
  const Arrays arrays = {range.size(), &gradients[range.begin], &weights[range.begin],
                         &slots_[0].values.span()[range.begin],
                         slots_.size() > 1 ? &slots_[1].values.span()[range.begin] : nullptr};
  const float rate = Rate(step);
  std::visit([&](const auto& rule) { Apply(rule, step, rate, gradient_factor, arrays); }, settings_.method);
}

float Optimizer::Rate(int64_t step) const { return RateAt(settings_.schedule, step + lead_); }

std::vector<Optimizer::Constant> Optimizer::Constants() const {
  using List = std::vector<Constant>;
  return std::visit(
      Overloaded{
          [](const Momentum& rule) { return List{{"decay", 0}, {"momentum", rule.momentum}}; },
          [](const Adam&) { return List{{"decay", 0}, {"beta_1", kAdamBeta1}, {"beta_2", kAdamBeta2}}; },
          [](const RmsProp& rule) {
            return List{{"decay", rule.rate_decay}, {"momentum", rule.momentum}, {"rho", kRmsPropRho}};
          },
      },
      settings_.method);
}

}  // namespace boxwright
