#pragma once

#include <optional>
#include <span>
#include <utility>

#include "cpu/aligned_floats.h"
#include "cpu/kernels/tensor_kernels.h"
#include "graph/graph.h"

namespace boxwright::cpu {

// The bias, batch norm and activation that follow a layer, in that order. They are never run by
// themselves: this turns them into coefficients, which the kernels apply to the layer's raw output.
class Epilogue {
 public:
  Epilogue(const Graph& graph, int64_t channels, bool training);

  // Takes on the next op if it can.
  bool Absorb(const Op& op);

  // Returns what it was, and is then empty.
  Epilogue Take() { return std::exchange(*this, {*graph_, channels_, training_}); }

  bool empty() const { return !shifts() && !activates(); }
  bool shifts() const { return bias_ || norm_; }
  bool normalizes() const { return norm_.has_value(); }
  bool activates() const { return activation_ != ActivationKind::kNone; }
  bool is_curved() const { return IsCurve(activation_); }
  bool makes_zeros() const { return activates() && !is_curved(); }
  bool gradient_needs_raw() const { return norm_ || activates(); }
  bool needs_moments() const { return norm_ && norm_->batch_statistics && training_; }

  // The moments are read if needs_moments(). They are over `count` values a channel.
  void PrepareForward(std::span<const float> weights, std::span<const double> mean,
                      std::span<const double> variance, int64_t count);
  // Adds to the gradients of the bias, gamma and beta, from the totals of GradientSums.
  void PrepareBackward(std::span<const double> plain, std::span<const double> weighted,
                       std::span<float> gradients);
  // Adds what the moving statistics should lose.
  void MoveStatistics(std::span<const float> weights, std::span<float> gradients) const;

  Affine affine(int64_t first_channel) const;
  GradientForm gradient_form(int64_t first_channel) const;

 private:
  const Variable& variable(VariableId id) const { return graph_->variables()[id]; }
  float BiasOf(std::span<const float> weights, int64_t channel) const {
    return bias_ ? variable(*bias_).In(weights)[channel] : 0;
  }

  const Graph* graph_;
  int64_t channels_;
  bool training_;
  std::optional<VariableId> bias_;
  std::optional<op::BatchNorm> norm_;
  ActivationKind activation_ = ActivationKind::kNone;

  int64_t count_ = 0;
  AlignedFloats scale_, shift_, mean_, variance_, of_raw_, constant_;
};

}  // namespace boxwright::cpu
