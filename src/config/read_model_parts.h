#pragma once

#include <optional>
#include <string>

#include "config/section.h"
#include "models/settings.h"

// The blocks that SSD and Faster R-CNN have in common.
namespace boxwright::config {

inline constexpr Bounds kChannels = {1, 8192};
inline constexpr Bounds kKernelSize = {1, 15};
inline constexpr Bounds kBoxCount = {1, 100000};

Resizer ReadResizer(const Section& section);
Hyperparams ReadHyperparams(const Section& section);
// 1 if the predictor has no dropout.
float ReadDropout(const Section& predictor);
PostProcessing ReadPostProcessing(const Section& section);
ClassLossKind ReadClassLoss(const Section& section);
// `owner` is the block that may hold a hard_example_miner.
std::optional<HardExampleSettings> ReadHardExamples(const Section& owner, float classification_weight,
                                                    float localization_weight);

}  // namespace boxwright::config
