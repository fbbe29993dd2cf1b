#include "train/divergence.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

namespace boxwright {
namespace {

// A loss of this many times the first, for this many steps on end, does not come back.
constexpr double kExplodedTimes = 1000;
constexpr int kExplodedSteps = 5;
constexpr size_t kMostPhotosNamed = 8;

}  // namespace

Divergence Divergence::NotFinite(std::string_view what, int64_t step) {
  return {"loss-not-finite", fmt::format("the {} is NaN or infinite", what), step};
}

Error Divergence::ToError(const std::string& good_checkpoint, int64_t good_step,
                          std::span<const std::string> photos) const {
  std::string message = fmt::format("{} at step {}. The last good checkpoint is {}, at step {}", cause, step,
                                    good_checkpoint, good_step);
  if (!photos.empty()) {
    message += fmt::format(
        ". The step's photos: {}{}", fmt::join(photos.first(std::min(photos.size(), kMostPhotosNamed)), "; "),
        photos.size() > kMostPhotosNamed ? fmt::format("; and {} more", photos.size() - kMostPhotosNamed)
                                         : "");
  }
  return {
      code, fmt::format("step {}", step), message,
      "Lower the learning rate, lengthen its warm-up, or set gradient_clipping_by_norm: 10. Then run "
      "this again; if that fails at once, the checkpoint had begun to diverge, so use a new --model_dir."};
}

std::optional<Divergence> DivergenceWatch::Judge(const StepReport& report, int64_t step) {
  const double loss = report.losses.back().value;
  if (!report.finite) return Divergence::NotFinite(std::isfinite(loss) ? "gradient" : "loss", step);
  if (!first_loss_) first_loss_ = loss;
  exploded_steps_ = loss > kExplodedTimes * std::max(*first_loss_, 1.0) ? exploded_steps_ + 1 : 0;
  if (exploded_steps_ < kExplodedSteps) return std::nullopt;
  return Divergence{"loss-exploded",
                    fmt::format("the loss has grown from {:.3g} to {:.3g}", *first_loss_, loss), step};
}

}  // namespace boxwright
