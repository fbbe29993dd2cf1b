#include "engine/trainer.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace boxwright {

Trainer::Trainer(Runner& runner, TrainSettings settings, TrainingState& state)
    : runner_(runner),
      settings_(std::move(settings)),
      state_(state),
      pieces_(FlatPieces(runner.detector().graph())),
      gradients_(std::make_shared<Pages>(runner.detector().graph().flat_size())) {}

void Trainer::Accumulate(const Batch& part, Random random) {
  const Runner::Pass pass = runner_.Forward(Task::kTrain, part, state_.weights.span(), random);
  pass.executor.Backward(gradients_->span());
  totals_.Add(pass.outcome);
}

void Trainer::SumOver(Collectives& workers) {
  totals_.SumOver(workers);
  for (const Range range : MovingRanges(runner_.detector().graph()))
    workers.Sum(gradients_->span().subspan(range.begin, range.size()), gradients_);
}

StepReport Trainer::Finish() {
  std::vector<Sums> sums(pieces_.size());
  runner_.pool().ParallelFor(std::ssize(pieces_),
                             [&](int64_t index, int) { sums[index] = Finish(pieces_[index]); });
  return Report(sums);
}

void Trainer::Apply(const StepReport& report) {
  const double clip = settings_.clip_norm;
  const auto factor = static_cast<float>(clip > 0 ? clip / std::max(report.gradient_norm, clip) : 1);
  runner_.pool().ParallelFor(std::ssize(pieces_), [&](int64_t index, int) { Apply(pieces_[index], factor); });
  ++state_.step;
}

StepReport Trainer::FinishAndApply() {
  if (settings_.clip_norm > 0) {
    StepReport report = Finish();
    Apply(report);
    return report;
  }
  std::vector<Sums> sums(pieces_.size());
  runner_.pool().ParallelFor(std::ssize(pieces_), [&](int64_t index, int) {
    sums[index] = Finish(pieces_[index]);
    Apply(pieces_[index], 1);
  });
  StepReport report = Report(sums);
  ++state_.step;
  return report;
}

Trainer::Sums Trainer::Finish(const FlatPiece& piece) {
  const Variable::Role role = piece.variable->role;
  const std::span<const float> w = piece.In(state_.weights.span());
  const std::span<float> g = piece.In(gradients_->span());
  Sums sums;
  if (role != Variable::Role::kFrozen) {
    // The parts move a statistic by the mean of their amounts, as the original's replicas do.
    const auto share =
        static_cast<float>(1 / (role == Variable::Role::kStatistic ? totals_.parts() : totals_.divisor()));
    const Penalty penalty = settings_.add_regularization_loss ? piece.variable->penalty : Penalty();
    for (size_t i = 0; i < g.size(); ++i) g[i] = share * g[i] + penalty.l2 * w[i];
    if (penalty.l1 != 0) {
      for (size_t i = 0; i < g.size(); ++i) g[i] += w[i] == 0 ? 0 : std::copysign(penalty.l1, w[i]);
    }
    // A statistic is no part of the norm, but times 0 it still shows a NaN or an infinity.
    const float factor = role == Variable::Role::kStatistic ? 0 : 1;
    sums.squares = SumOf(std::ssize(g), [&](int64_t i) { return factor * g[i] * g[i]; });
  }
  if (settings_.add_regularization_loss) sums.penalty = PenaltyOf(piece, state_.weights.span());
  return sums;
}

StepReport Trainer::Report(std::span<const Sums> sums) {
  Sums total;
  for (const Sums& one : sums) total = {total.penalty + one.penalty, total.squares + one.squares};
  StepReport report = {
      totals_.Losses(settings_.add_regularization_loss ? std::optional(total.penalty) : std::nullopt),
      state_.optimizer.Rate(state_.step), std::sqrt(total.squares)};
  report.finite = std::isfinite(report.losses.back().value) && std::isfinite(report.gradient_norm);
  totals_ = {};
  return report;
}

void Trainer::Apply(const FlatPiece& piece, float gradient_factor) {
  const std::span<float> w = piece.In(state_.weights.span());
  const std::span<float> g = piece.In(gradients_->span());
  if (piece.variable->role == Variable::Role::kFrozen) return;
  if (piece.variable->role == Variable::Role::kTrained) {
    state_.optimizer.Update(state_.step, piece.range, gradient_factor, gradients_->span(),
                            state_.weights.span());
  } else {
    std::ranges::transform(w, g, w.begin(), std::minus());
  }
  std::ranges::fill(g, 0.F);
  if (state_.averages) MoveAverages(piece);
}

// As in the original, the average follows closely at first.
void Trainer::MoveAverages(const FlatPiece& piece) {
  const std::span<const float> w = piece.In(state_.weights.span());
  const std::span<float> average = piece.In(state_.averages->span());
  if (piece.variable->role != Variable::Role::kTrained) {
    std::ranges::copy(w, average.begin());
    return;
  }
  const auto count = static_cast<float>(state_.step + 1);
  const float decay = std::min(*settings_.optimizer.moving_average_decay, (1 + count) / (10 + count));
  for (size_t i = 0; i < w.size(); ++i) average[i] -= (1 - decay) * (average[i] - w[i]);
}

}  // namespace boxwright
