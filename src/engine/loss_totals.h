#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "base/collectives.h"
#include "models/detector.h"

namespace boxwright {

// Adds up the losses of the parts of a batch, or of an evaluation.
class LossTotals {
 public:
  void Add(const Outcome& outcome) {
    sums_.resize(outcome.losses.size());
    for (size_t i = 0; i < sums_.size(); ++i)
      sums_[i] = {outcome.losses[i].tag, sums_[i].value + outcome.losses[i].value};
    weight_ += outcome.weight;
    ++parts_;
  }

  // Each worker must have added a part.
  void SumOver(Collectives& workers) {
    std::vector<double> values = {weight_, static_cast<double>(parts_)};
    for (const Loss& loss : sums_) values.push_back(loss.value);
    workers.Sum(values);
    weight_ = values[0];
    parts_ = static_cast<int>(values[1]);
    for (size_t i = 0; i < sums_.size(); ++i) sums_[i].value = values[i + 2];
  }

  int parts() const { return parts_; }
  double divisor() const { return std::max(weight_, 1.0); }

  // The last is the total.
  std::vector<Loss> Losses(std::optional<double> penalty) const {
    std::vector<Loss> losses = sums_;
    for (Loss& loss : losses) loss.value /= divisor();
    if (penalty) losses.push_back({"Loss/regularization_loss", *penalty});
    double total = 0;
    for (const Loss& loss : losses) total += loss.value;
    losses.push_back({"Loss/total_loss", total});
    return losses;
  }

 private:
  std::vector<Loss> sums_;
  double weight_ = 0;
  int parts_ = 0;
};

}  // namespace boxwright
