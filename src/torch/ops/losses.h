#pragma once

#include <ATen/ops/arange.h>
#include <ATen/ops/huber_loss.h>
#include <ATen/ops/softplus.h>

#include <algorithm>

#include "base/error.h"
#include "torch/step.h"

// The losses.
namespace boxwright::libtorch::ops {

// The column that each row's label picks, where the label `first` picks column 0.
struct Picks {
  Tensor none;     // Of rows with a lower label.
  Tensor columns;  // There they are 0.

  Picks(const Step& step, int input, int first)
      : none(step.In(input).lt(first)), columns(step.Floats(input).sub(first).clamp_min_(0).to(at::kLong)) {}
};

// On the host, since a card that meets such an index cannot go on.
inline void RequireLabelsBelow(const Step& step, int input, int64_t end) {
  Require(
      std::ranges::all_of(step.OnHost(input), [&](float label) { return label < static_cast<float>(end); }),
      "a label is beyond the classes");
}

inline bool HasCodeForEachClass(const Step& step) { return step.shape(0).back() > 4; }

inline Tensor CodeColumns(const Picks& picks) {
  return at::arange(4, picks.columns.options()).add(picks.columns, 4);
}

inline Tensor Forward(const op::BoxLoss& op, const Step& step) {
  const auto loss = [&](const Tensor& codes) {
    return at::huber_loss(codes, step.Floats(1), at::Reduction::None, op.delta).sum({-1}, true);
  };
  if (!HasCodeForEachClass(step)) return loss(step.Floats(0));
  RequireLabelsBelow(step, 2, step.shape(0).back() / 4 + 1);
  const Picks picks(step, 2, 1);
  return loss(step.Floats(0).gather(-1, CodeColumns(picks))).masked_fill_(picks.none, 0);
}

inline void Backward(const op::BoxLoss& op, const Step& step, const Tensor& gradient) {
  const auto slope = [&](const Tensor& codes) {
    return codes.sub(step.Floats(1)).clamp_(-op.delta, op.delta).mul_(gradient);
  };
  if (!HasCodeForEachClass(step)) return step.Give(0, slope(step.Floats(0)));
  const Picks picks(step, 2, 1);
  const Tensor columns = CodeColumns(picks);
  const Tensor slopes = slope(step.Floats(0).gather(-1, columns)).masked_fill_(picks.none, 0);
  step.Give(0, gradient.new_zeros(step.shape(0)).scatter_(-1, columns, slopes));
}

// Of logits whose target is 0. A target of 1 is the same with the logit's sign turned.
inline Tensor FocalLoss(const Tensor& logits, float gamma) {
  Tensor loss = at::softplus(logits);
  return gamma == 0 ? loss : loss.mul_(logits.sigmoid().pow_(gamma));
}

inline Tensor FocalSlope(const Tensor& logits, float gamma) {
  Tensor wrong = logits.sigmoid();
  if (gamma == 0) return wrong;
  const Tensor slope = at::softplus(logits);
  slope.addcmul_(slope, wrong, -1).mul_(gamma).add_(wrong);
  return slope.mul_(wrong.pow_(gamma));
}

// Takes every column for a negative and then mends the label's, so that no array of targets is made.
inline Tensor FocalTerms(const SigmoidLoss& loss, const Step& step, Tensor (*term)(const Tensor&, float),
                         float sign) {
  const Picks picks(step, 1, 0);
  const Tensor logits = step.Floats(0);
  const Tensor terms = term(logits, loss.gamma);
  const Tensor positives = term(logits.gather(-1, picks.columns).neg_(), loss.gamma);
  if (loss.alpha) terms.mul_(1 - *loss.alpha);
  positives.mul_(sign * loss.alpha.value_or(1));
  return terms.scatter_(-1, picks.columns, terms.gather(-1, picks.columns).where(picks.none, positives));
}

inline Tensor Forward(const op::ClassLoss& op, const Step& step) {
  RequireLabelsBelow(step, 1, step.shape(0).back());
  if (const auto* focal = std::get_if<SigmoidLoss>(&op.kind))
    return FocalTerms(*focal, step, FocalLoss, 1).sum({-1});
  const Picks picks(step, 1, 0);
  const Tensor logs = step.Floats(0).div(std::get<SoftmaxLoss>(op.kind).logit_scale).log_softmax(-1);
  return logs.gather(-1, picks.columns).neg_().masked_fill_(picks.none, 0);
}

inline void Backward(const op::ClassLoss& op, const Step& step, const Tensor& gradient) {
  if (const auto* focal = std::get_if<SigmoidLoss>(&op.kind))
    return step.Give(0, FocalTerms(*focal, step, FocalSlope, -1).mul_(gradient));
  const Picks picks(step, 1, 0);
  const float scale = std::get<SoftmaxLoss>(op.kind).logit_scale;
  const Tensor slopes = step.Floats(0).div(scale).softmax(-1);
  slopes.scatter_(-1, picks.columns, slopes.gather(-1, picks.columns).sub_(1));
  step.Give(0, slopes.mul_(gradient.div(scale).masked_fill_(picks.none, 0)));
}

inline Tensor FlippedLogits(const Step& step) {
  const Tensor logits = step.Floats(0).clamp(-op::HeatLoss::kLargestLogit, op::HeatLoss::kLargestLogit);
  return logits.neg().where(step.In(1).lt(0), logits);
}

inline Tensor Forward(const op::HeatLoss& op, const Step& step) {
  return FocalLoss(FlippedLogits(step), op.gamma).mul_(step.Floats(1).abs()).sum({-1});
}

inline void Backward(const op::HeatLoss& op, const Step& step, const Tensor& gradient) {
  const Tensor slopes = FocalSlope(FlippedLogits(step), op.gamma).mul_(step.Floats(1)).mul_(gradient);
  step.Give(0, slopes.masked_fill_(step.Floats(0).abs().gt(op::HeatLoss::kLargestLogit), 0));
}

inline Tensor Forward(const op::WeightedSum& op, const Step& step) {
  return step.Floats(0).mul(step.Floats(1)).sum().mul_(op.scale);
}

inline void Backward(const op::WeightedSum& op, const Step& step, const Tensor& gradient) {
  step.Give(0, step.Floats(1).mul(gradient.mul(op.scale)));
}

}  // namespace boxwright::libtorch::ops
