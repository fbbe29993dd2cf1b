#pragma once

#include <memory>
#include <span>
#include <vector>

#include "engine/flat_pieces.h"
#include "engine/loss_totals.h"
#include "engine/runner.h"
#include "engine/training_state.h"

namespace boxwright {

struct StepReport {
  std::vector<Loss> losses;  // The last is the total.
  float learning_rate = 0;
  double gradient_norm = 0;  // Before clipping.
  bool finite = true;        // If not, applying the step spoils the state.
};

// One step is Accumulate for each part of a batch, then Finish, then Apply. Only Apply changes the state.
class Trainer {
 public:
  Trainer(Runner& runner, TrainSettings settings, TrainingState& state);

  void Accumulate(const Batch& part, Random random);
  // Before Finish: takes in the parts that the other workers have accumulated.
  void SumOver(Collectives& workers);
  StepReport Finish();
  // Between Finish and Apply: of the total loss, not clipped.
  std::span<const float> gradients() const { return gradients_->span(); }
  void Apply(const StepReport& report);
  // Both, finite or not. Without clipping it takes one pass over memory, for the same result.
  StepReport FinishAndApply();

 private:
  struct Sums {
    double penalty = 0;
    double squares = 0;  // Of the gradients.
  };

  Sums Finish(const FlatPiece& piece);
  StepReport Report(std::span<const Sums> sums);
  void Apply(const FlatPiece& piece, float gradient_factor);
  void MoveAverages(const FlatPiece& piece);

  Runner& runner_;
  TrainSettings settings_;
  TrainingState& state_;
  std::vector<FlatPiece> pieces_;
  std::shared_ptr<Pages> gradients_;  // A sum that was given up keeps them.
  LossTotals totals_;
};

}  // namespace boxwright
