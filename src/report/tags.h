#pragma once

#include <string_view>

// The TensorBoard tags that the page knows.
namespace boxwright::report {

inline constexpr std::string_view kLossPrefix = "Loss/";
inline constexpr std::string_view kTotalLoss = "Loss/total_loss";
inline constexpr std::string_view kLearningRate = "learning_rate";

// At an overlap of 0.5, under COCO's rules or Pascal's.
inline bool IsLooseMap(std::string_view tag) {
  return tag.ends_with("_Precision/mAP@.50IOU") || tag.ends_with("_Precision/mAP@0.5IOU");
}

inline bool IsStrictMap(std::string_view tag) { return tag.ends_with("_Precision/mAP"); }

}  // namespace boxwright::report
