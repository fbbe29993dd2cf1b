#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "base/error.h"
#include "engine/trainer.h"

namespace boxwright {

// A way in which training has gone beyond recovery.
struct Divergence {
  std::string code;
  std::string cause;
  int64_t step = 0;

  static Divergence NotFinite(std::string_view what, int64_t step);
  // `photos` are those of the step, if they are known.
  Error ToError(const std::string& good_checkpoint, int64_t good_step,
                std::span<const std::string> photos) const;
};

class DivergenceWatch {
 public:
  std::optional<Divergence> Judge(const StepReport& report, int64_t step);
  // If so, a save would push out a good checkpoint.
  bool is_exploding() const { return exploded_steps_ > 0; }

 private:
  std::optional<double> first_loss_;
  int exploded_steps_ = 0;
};

inline bool AreFinite(std::span<const float> weights) {
  return std::ranges::all_of(weights, [](float weight) { return std::isfinite(weight); });
}

}  // namespace boxwright
