#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/error.h"
#include "cpu/steps/softmax.h"
#include "cpu/steps/steps.h"

namespace boxwright::cpu {
namespace {

// Gives one loss for each row of its first input. Its last input holds the labels, if it has any.
class RowLoss : public Step {
 public:
  using Step::Step;

  void Forward(const Pass& pass) final {
    ForEachTile(pass, {input()->rows(), columns()}, [&](const Piece& piece, Range rows) {
      Losses(rows, Tile(piece, rows), output().raw()[rows.begin]);
    });
  }

  void Backward(const Pass& pass) final {
    ForEachTile(pass, {input()->rows(), columns()}, [&](const Piece& piece, Range rows) {
      const Rows<float> slopes = Tile(piece, rows);
      Slopes(rows, output().ViewGradient(rows, {}).data, slopes);
      input().Deposit(piece, rows, {0, columns()}, slopes);
    });
  }

  bool BackwardReads(int) const final { return true; }
  ScratchSizes Scratch() const final { return {TileFloats({input()->rows(), columns()}), 0}; }

 protected:
  virtual void Losses(Range rows, Rows<float> scratch, float* losses) const = 0;
  // Each row's derivatives, times that row's weight.
  virtual void Slopes(Range rows, const float* weights, Rows<float> slopes) const = 0;

  int64_t columns() const { return input()->channels(); }
  Rows<const float> Predictions(Range rows) const { return input()->raw().From(rows.begin); }
  // Negative if the label names no column.
  int64_t Label(int64_t row) const { return Label(row, columns() - 1); }
  int64_t Label(int64_t row, int64_t highest) const {
    const auto label = static_cast<int64_t>(inputs().back()->raw().data[row]);
    Require(label <= highest, "a label is beyond the classes");
    return label;
  }

 private:
  Rows<float> Tile(const Piece& piece, Range rows) const {
    return piece.worker.Scratch(0, {rows.size(), columns()});
  }
};

class BoxLoss final : public RowLoss {
 public:
  BoxLoss(const op::BoxLoss& op, StepParts parts) : RowLoss(std::move(parts)), delta_(op.delta) {}

 private:
  void Losses(Range rows, Rows<float>, float* losses) const override {
    std::fill_n(losses, rows.size(), 0.F);
    ForEachError(rows, [&](int64_t row, int64_t, float error) {
      const float near = std::min(std::abs(error), delta_);
      losses[row] += 0.5F * near * near + delta_ * (std::abs(error) - near);
    });
  }

  void Slopes(Range rows, const float* weights, Rows<float> slopes) const override {
    std::fill_n(slopes.data, rows.size() * columns(), 0.F);
    ForEachError(rows, [&](int64_t row, int64_t column, float error) {
      slopes[row][column] = weights[row] * std::clamp(error, -delta_, delta_);
    });
  }

  template <typename Visit>
  void ForEachError(Range rows, const Visit& visit) const {
    const Rows<const float> codes = Predictions(rows);
    const Rows<const float> targets = input(1)->raw().From(rows.begin);
    for (int64_t row = 0; row < rows.size(); ++row) {
      const int64_t first = columns() == 4 ? 0 : 4 * (Label(rows.begin + row, columns() / 4) - 1);
      if (first < 0) continue;
      for (int i = 0; i < 4; ++i) visit(row, first + i, codes[row][first + i] - targets[row][i]);
    }
  }

  float delta_;
};

// Negating the labelled logit makes every target 0, so one kernel serves the whole tile.
class SigmoidClassLoss final : public RowLoss {
 public:
  SigmoidClassLoss(const SigmoidLoss& loss, StepParts parts)
      : RowLoss(std::move(parts)),
        gamma_(loss.gamma),
        positive_(loss.alpha.value_or(1)),
        negative_(1 - loss.alpha.value_or(0)) {}

 private:
  void Losses(Range rows, Rows<float> scratch, float* losses) const override {
    kernels_.focal_loss(Flipped(rows, scratch), gamma_);
    for (int64_t row = 0; row < rows.size(); ++row) {
      const int64_t label = Label(rows.begin + row);
      const float labelled = label < 0 ? 0 : std::exchange(scratch[row][label], 0.F);
      losses[row] = positive_ * labelled + negative_ * std::reduce(scratch[row], scratch[row] + columns());
    }
  }

  void Slopes(Range rows, const float* weights, Rows<float> slopes) const override {
    kernels_.focal_slope(Flipped(rows, slopes), gamma_);
    for (int64_t row = 0; row < rows.size(); ++row) {
      const int64_t label = Label(rows.begin + row);
      const float labelled = label < 0 ? 0 : slopes[row][label];
      const float factor = negative_ * weights[row];
      for (int64_t c = 0; c < columns(); ++c) slopes[row][c] *= factor;
      if (label >= 0) slopes[row][label] = -positive_ * weights[row] * labelled;
    }
  }

  std::span<float> Flipped(Range rows, Rows<float> tile) const {
    std::copy_n(Predictions(rows).data, rows.size() * columns(), tile.data);
    for (int64_t row = 0; row < rows.size(); ++row) {
      if (const int64_t label = Label(rows.begin + row); label >= 0) tile[row][label] *= -1;
    }
    return {tile.data, static_cast<size_t>(rows.size() * columns())};
  }

  const ScoreKernels& kernels_ = ScoreKernels::Get();
  float gamma_;
  float positive_;
  float negative_;
};

// A row with no label has no loss, and so no gradient.
class SoftmaxClassLoss final : public RowLoss {
 public:
  SoftmaxClassLoss(const SoftmaxLoss& loss, StepParts parts)
      : RowLoss(std::move(parts)), scale_(loss.logit_scale) {}

 private:
  void Losses(Range rows, Rows<float> scratch, float* losses) const override {
    const Rows<const float> logits = Predictions(rows);
    ExponentiateRows({rows.size(), columns()}, logits, scale_, scratch,
                     [&](int64_t row, float largest, float sum) {
                       const int64_t label = Label(rows.begin + row);
                       losses[row] = label < 0 ? 0 : std::log(sum) - (logits[row][label] - largest) / scale_;
                     });
  }

  void Slopes(Range rows, const float* weights, Rows<float> slopes) const override {
    ExponentiateRows({rows.size(), columns()}, Predictions(rows), scale_, slopes,
                     [&](int64_t row, float, float sum) {
                       const int64_t label = Label(rows.begin + row);
                       const float weight = label < 0 ? 0 : weights[row] / scale_;
                       for (int64_t c = 0; c < columns(); ++c) slopes[row][c] *= weight / sum;
                       if (label >= 0) slopes[row][label] -= weight;
                     });
  }

  float scale_;
};

class HeatLoss final : public RowLoss {
 public:
  HeatLoss(const op::HeatLoss& op, StepParts parts) : RowLoss(std::move(parts)), gamma_(op.gamma) {}

 private:
  static constexpr float kLargest = op::HeatLoss::kLargestLogit;

  void Losses(Range rows, Rows<float> scratch, float* losses) const override {
    kernels_.focal_loss(Flipped(rows, scratch), gamma_);
    for (int64_t row = 0; row < rows.size(); ++row) {
      losses[row] =
          std::transform_reduce(scratch[row], scratch[row] + columns(), Weights(rows)[row], 0.F, std::plus(),
                                [](float loss, float weight) { return loss * std::abs(weight); });
    }
  }

  void Slopes(Range rows, const float* weights, Rows<float> slopes) const override {
    kernels_.focal_slope(Flipped(rows, slopes), gamma_);
    const Rows<const float> logits = Predictions(rows);
    const Rows<const float> own = Weights(rows);
    for (int64_t row = 0; row < rows.size(); ++row) {
      for (int64_t c = 0; c < columns(); ++c)
        slopes[row][c] *= std::abs(logits[row][c]) > kLargest ? 0 : weights[row] * own[row][c];
    }
  }

  Rows<const float> Weights(Range rows) const { return input(1)->raw().From(rows.begin); }

  std::span<float> Flipped(Range rows, Rows<float> tile) const {
    const std::span logits(Predictions(rows).data, rows.size() * columns());
    std::transform(logits.begin(), logits.end(), Weights(rows).data, tile.data,
                   [](float logit, float weight) {
                     return std::clamp(weight < 0 ? -logit : logit, -kLargest, kLargest);
                   });
    return {tile.data, logits.size()};
  }

  const ScoreKernels& kernels_ = ScoreKernels::Get();
  float gamma_;
};

class WeightedSum final : public Step {
 public:
  WeightedSum(const op::WeightedSum& op, StepParts parts) : Step(std::move(parts)), scale_(op.scale) {}

  void Forward(const Pass& pass) override {
    std::vector<double> sums(tuning().pieces);
    ForEachTile(pass, {input()->rows(), 1}, [&](const Piece& piece, Range rows) {
      const float* values = input()->raw()[rows.begin];
      sums[piece.index] +=
          std::transform_reduce(values, values + rows.size(), input(1)->raw()[rows.begin], 0.0);
    });
    *output().raw().data = static_cast<float>(scale_ * std::accumulate(sums.begin(), sums.end(), 0.0));
  }

  void Backward(const Pass& pass) override {
    const float factor = scale_ * *output().ViewGradient({0, 1}, {}).data;
    ForEachTile(pass, {input()->rows(), 1}, [&](const Piece& piece, Range rows) {
      const Rows<float> gradient = piece.worker.Scratch(0, {rows.size(), 1});
      ScaleInto({1, rows.size()}, input(1)->raw().From(rows.begin), factor, false, gradient);
      input().Deposit(piece, rows, {0, 1}, gradient);
    });
  }

  bool BackwardReads(int) const override { return true; }
  ScratchSizes Scratch() const override { return {TileFloats({input()->rows(), 1}), 0}; }

 private:
  float scale_;
};

}  // namespace

std::unique_ptr<Step> MakeStep(const op::BoxLoss& op, StepParts parts) {
  return std::make_unique<BoxLoss>(op, std::move(parts));
}

std::unique_ptr<Step> MakeStep(const op::ClassLoss& op, StepParts parts) {
  if (const auto* sigmoid = std::get_if<SigmoidLoss>(&op.kind)) {
    return std::make_unique<SigmoidClassLoss>(*sigmoid, std::move(parts));
  }
  return std::make_unique<SoftmaxClassLoss>(std::get<SoftmaxLoss>(op.kind), std::move(parts));
}

std::unique_ptr<Step> MakeStep(const op::HeatLoss& op, StepParts parts) {
  return std::make_unique<HeatLoss>(op, std::move(parts));
}

std::unique_ptr<Step> MakeStep(const op::WeightedSum& op, StepParts parts) {
  return std::make_unique<WeightedSum>(op, std::move(parts));
}

}  // namespace boxwright::cpu
