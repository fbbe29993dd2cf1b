#pragma once

#include <ATen/ops/hardtanh_backward.h>
#include <ATen/ops/native_batch_norm.h>
#include <ATen/ops/native_batch_norm_backward.h>
#include <ATen/ops/silu.h>
#include <ATen/ops/silu_backward.h>
#include <ATen/ops/stack.h>
#include <ATen/ops/threshold_backward.h>

#include <algorithm>

#include "base/arithmetic.h"
#include "graph/blend.h"
#include "graph/shapes.h"
#include "torch/step.h"

// Ops that work element by element.
namespace boxwright::libtorch::ops {

// Adds up a gradient's rows for a variable with one number for each channel.
inline void LearnSum(const Step& step, VariableId id, const Tensor& gradient) {
  if (step.variables().Learns(id)) step.variables().Learn(id, Table(gradient).sum({0}, false, at::kFloat));
}

inline Tensor Forward(const op::Bias& op, const Step& step) {
  return step.Own().add_(step.variables().Weight(op.bias));
}

inline void Backward(const op::Bias& op, const Step& step, const Tensor& gradient) {
  LearnSum(step, op.bias, gradient);
  step.Give(0, gradient);
}

// With a momentum of 1, LibTorch's "moving" statistics become the batch's own.
inline Tensor Forward(const op::BatchNorm& op, const Step& step) {
  const Variables& variables = step.variables();
  const Tensor rows = Table(step.In(0));
  const bool of_batch = step.plan().moments >= 0;
  const Tensor mean = of_batch ? variables.Moments(step.value(), 0) : variables.Weight(op.mean);
  const Tensor variance = of_batch ? variables.Moments(step.value(), 1) : variables.Weight(op.variance);
  const Tensor gamma = op.gamma ? variables.Weight(*op.gamma) : mean.new_ones(mean.sizes());
  const Tensor beta = op.beta ? variables.Weight(*op.beta) : mean.new_zeros(mean.sizes());
  const auto [result, batch_mean, inverse_deviation] =
      at::native_batch_norm(rows, gamma, beta, mean, variance, of_batch, 1, op.epsilon);
  // LibTorch has divided by one less than the rows.
  if (of_batch && rows.size(0) == 1) variance.zero_();
  if (of_batch && !op.unbiased) variance.mul_(1 - 1 / static_cast<double>(rows.size(0)));
  step.saved() = {gamma, mean, variance, batch_mean, inverse_deviation};
  return result;
}

inline void Backward(const op::BatchNorm& op, const Step& step, const Tensor& gradient) {
  const auto learns = [&](std::optional<VariableId> id) { return id && step.variables().Learns(*id); };
  const std::vector<Tensor>& saved = step.saved();
  const auto [of_input, of_gamma, of_beta] = at::native_batch_norm_backward(
      Table(gradient), Table(step.In(0)), saved[0], saved[1], saved[2], saved[3], saved[4],
      step.plan().moments >= 0, op.epsilon, {step.Wants(0), learns(op.gamma), learns(op.beta)});
  step.Give(0, of_input);
  if (op.gamma && learns(op.gamma)) step.variables().Learn(*op.gamma, of_gamma);
  if (op.beta && learns(op.beta)) step.variables().Learn(*op.beta, of_beta);
}

inline Tensor HardGate(const Tensor& x) { return x.add(3).clamp_(0, 6); }

inline Tensor Curve(ActivationKind kind, const Tensor& x) {
  if (kind == ActivationKind::kSigmoid) return x.sigmoid();
  if (kind == ActivationKind::kSwish) return at::silu(x);
  return kind == ActivationKind::kHardSwish ? HardGate(x).mul_(x).div_(6)
                                            : HardGate(x).mul_(kHardSigmoidSlope);
}

inline Tensor ThroughCurve(ActivationKind kind, const Tensor& x, const Tensor& gradient) {
  if (kind == ActivationKind::kSwish) return at::silu_backward(gradient, x);
  if (kind == ActivationKind::kSigmoid) return x.sigmoid().mul_(x.neg().sigmoid_()).mul_(gradient);
  if (kind == ActivationKind::kHardSigmoid)
    return at::hardtanh_backward(gradient, x, -3, 3).mul_(kHardSigmoidSlope);
  return HardGate(x).add_(at::hardtanh_backward(x, x, -3, 3)).mul_(gradient).div_(6);
}

inline Tensor Forward(const op::Activation& op, const Step& step) {
  if (IsCurve(op.kind)) return Curve(op.kind, step.In(0));
  if (op.kind == ActivationKind::kNone) return step.In(0);
  const auto top = op.kind == ActivationKind::kRelu6 ? std::optional<at::Scalar>(6) : std::nullopt;
  return step.plan().overwrites ? step.In(0).clamp_(0, top) : step.In(0).clamp(0, top);
}

inline void Backward(const op::Activation& op, const Step& step, const Tensor& gradient) {
  if (IsCurve(op.kind)) return step.Give(0, ThroughCurve(op.kind, step.In(0), gradient));
  if (op.kind == ActivationKind::kNone) return step.Give(0, gradient);
  const Tensor& result = step.pass().OnDevice(step.value());
  step.Give(0, op.kind == ActivationKind::kRelu6 ? at::hardtanh_backward(gradient, result, 0, 6)
                                                 : at::threshold_backward(gradient, result, 0));
}

inline Tensor Forward(const op::Add& op, const Step& step) {
  return step.plan().overwrites ? step.In(0).add_(step.In(1), op.scale)
                                : step.In(0).add(step.In(1), op.scale);
}

inline void Backward(const op::Add& op, const Step& step, const Tensor& gradient) {
  step.Give(0, gradient);
  if (step.Wants(1)) step.Give(1, op.scale == 1 ? gradient : gradient.mul(op.scale));
}

inline Tensor Forward(const op::Blend& op, const Step& step) {
  const std::vector<float> shares = BlendShares(op.kind, step.variables().OnHost(op.weights));
  Tensor sum = step.In(0).mul(shares[0]);
  for (int i = 1; i < step.inputs(); ++i) sum.add_(step.In(i), shares[i]);
  return sum;
}

inline void Backward(const op::Blend& op, const Step& step, const Tensor& gradient) {
  const std::vector<float> shares = BlendShares(op.kind, step.variables().OnHost(op.weights));
  std::vector<Tensor> of_shares;
  for (int i = 0; i < step.inputs(); ++i) {
    of_shares.push_back(gradient.mul(step.In(i)).sum(at::kFloat));
    if (step.Wants(i)) step.Give(i, gradient.mul(shares[i]));
  }
  if (!step.variables().Learns(op.weights)) return;
  const Tensor slopes = step.pass().backend.Upload(BlendSlopes(op.kind, step.variables().OnHost(op.weights)));
  step.variables().Learn(op.weights, slopes.view({step.inputs(), -1}).mul(at::stack(of_shares)).sum({1}));
}

inline Tensor Forward(const op::Gate&, const Step& step) { return step.In(0).mul(step.In(1)); }

inline void Backward(const op::Gate&, const Step& step, const Tensor& gradient) {
  if (step.Wants(0)) step.Give(0, gradient.mul(step.In(1)));
  if (step.Wants(1)) step.Give(1, gradient.mul(step.In(0)).sum({1, 2}, true, at::kFloat));
}

// The draws are our own, so that a seed means the same on any device.
inline Tensor Forward(const op::Dropout& op, const Step& step) {
  if (!step.pass().training) return step.In(0);
  const Backend& backend = step.pass().backend;
  Shape shape = step.shape();
  if (op.whole_images) std::ranges::fill(std::span(shape).subspan(1), 1);
  const Tensor staged = backend.Staging(ElementCount(shape));
  const std::span<float> factors = SpanOf(staged);
  const int64_t channels = shape.back();
  backend.ForEachStretch(staged.numel(), [&](int64_t first, int64_t count) {
    for (int64_t row = DivideUp(first, channels); row * channels < first + count; ++row) {
      Random draws = step.pass().random.OfRow(step.value(), row, staged.numel() / channels);
      for (float& factor : factors.subspan(row * channels, channels))
        factor = draws.Uniform() < op.keep_probability ? 1 / op.keep_probability : 0;
    }
  });
  step.saved() = {backend.Upload(staged).view(shape)};
  return step.In(0).mul(step.saved()[0]);
}

inline void Backward(const op::Dropout&, const Step& step, const Tensor& gradient) {
  step.Give(0, gradient.mul(step.saved()[0]));
}

}  // namespace boxwright::libtorch::ops
