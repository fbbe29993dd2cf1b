#pragma once

#include <optional>
#include <string>

#include "config/section.h"
#include "models/settings.h"

// The blocks that the detectors have in common.
namespace boxwright::config {

inline constexpr Bounds kChannels = {1, 8192};
inline constexpr Bounds kKernelSize = {1, 15};
inline constexpr Bounds kBoxCount = {1, 100000};

Resizer ReadResizer(const Section& section, bool scales_first);

// Where maps are doubled and added to finer ones, their sizes must agree.
struct Halving {
  const char* who = "";
  int multiple = 32;   // The stride of the coarsest that is doubled.
  int rounded_to = 1;  // That of the finest, if a side may be rounded up to it.
  int padded_to = 1;
  bool can_pad = false;
};
void RequireHalving(const Section& detector, const Resizer& resizer, const Halving& halving);

PyramidSettings ReadPyramid(const Section& fpn);
Hyperparams ReadHyperparams(const Section& section);
// 1 if the predictor has no dropout.
float ReadDropout(const Section& predictor);
PostProcessing ReadPostProcessing(const Section& section);
ClassLossKind ReadClassLoss(const Section& section);
// `owner` is the block that may hold a hard_example_miner.
std::optional<HardExampleSettings> ReadHardExamples(const Section& owner, float classification_weight,
                                                    float localization_weight);

}  // namespace boxwright::config
