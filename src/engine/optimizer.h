#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/arithmetic.h"
#include "base/pages.h"
#include "engine/settings.h"

namespace boxwright {

// Keras's update rules, on flat arrays.
class Optimizer {
 public:
  // What a rule keeps for each weight, under the name it has in the original's checkpoints.
  struct Slot {
    std::string name;
    Pages values;
  };
  struct Constant {
    std::string name;
    float value;
  };

  // The slots start as zeros.
  Optimizer(const OptimizerSettings& settings, int64_t size);

  // Updates some of the weights, after `step` finished updates. Threads may do different ranges at once.
  void Update(int64_t step, Range range, float gradient_factor, std::span<const float> gradients,
              std::span<float> weights);

  // From now on, a step takes the rate that the schedule has so many steps later.
  void SetLead(int64_t steps) { lead_ = steps; }
  float Rate(int64_t step) const;

  std::span<Slot> slots() { return slots_; }
  std::span<const Slot> slots() const { return slots_; }
  // Those that the original saves.
  std::vector<Constant> Constants() const;

 private:
  OptimizerSettings settings_;
  std::vector<Slot> slots_;
  int64_t lead_ = 0;
};

}  // namespace boxwright
