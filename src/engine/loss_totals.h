#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "base/collectives.h"
#include "models/detectors/detector.h"

namespace boxwright {

// Adds up the losses of the parts of a batch, or of an evaluation.
class LossTotals {
 public:
  void Add(const Outcome& outcome) {
    whole_.AddLosses(outcome);
    ++parts_;
  }

  // Each worker must have added a part.
  void SumOver(Collectives& workers) {
    std::vector<double> values = {whole_.weight, static_cast<double>(parts_)};
    for (const Loss& loss : whole_.losses) values.push_back(loss.value);
    workers.Sum(values);
    whole_.weight = values[0];
    parts_ = static_cast<int>(values[1]);
    for (size_t i = 0; i < whole_.losses.size(); ++i) whole_.losses[i].value = values[i + 2];
  }

  int parts() const { return parts_; }
  double divisor() const { return std::max(whole_.weight, 1.0); }

  // The last is the total.
  std::vector<Loss> Losses(std::optional<double> penalty) const {
    std::vector<Loss> losses = whole_.losses;
    for (Loss& loss : losses) loss.value /= divisor();
    if (penalty) losses.push_back({"Loss/regularization_loss", *penalty});
    double total = 0;
    for (const Loss& loss : losses) total += loss.value;
    losses.push_back({"Loss/total_loss", total});
    return losses;
  }

 private:
  Outcome whole_;
  int parts_ = 0;
};

}  // namespace boxwright
