#include "detection/hard_example_miner.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <utility>

#include "base/error.h"
#include "detection/matcher.h"
#include "detection/suppressor.h"

namespace boxwright {
namespace {

// Keeps all positives, and whatever comes before the first negative too many.
void LimitNegatives(const HardExampleSettings& settings, std::span<const int> match,
                    std::vector<int>& selected) {
  const int64_t positives = std::ranges::count_if(selected, [&](int anchor) { return match[anchor] >= 0; });
  const int64_t limit =
      std::max<int64_t>(settings.min_negatives_per_image, positives * settings.max_negatives_per_positive);
  std::vector<int> kept;
  int64_t negatives = 0;
  for (const int anchor : selected) {
    if (match[anchor] == kNegativeMatch) ++negatives;
    if (match[anchor] >= 0 || negatives <= limit) kept.push_back(anchor);
  }
  selected = std::move(kept);
}

}  // namespace

std::vector<int> MineHardExamples(const HardExampleSettings& settings,
                                  std::span<const float> localization_losses,
                                  std::span<const float> classification_losses, std::span<const Box> boxes,
                                  std::span<const int> match) {
  Require(localization_losses.size() == boxes.size() && classification_losses.size() == boxes.size() &&
              match.size() == boxes.size(),
          "mining needs two losses, a box and a match for each anchor");
  std::vector<std::pair<float, int>> ranking;
  ranking.reserve(boxes.size());
  for (int i = 0; i < boxes.size(); ++i) {
    const float loss = classification_losses[i] * settings.classification_weight +
                       localization_losses[i] * settings.localization_weight;
    // A NaN comes first, so that it reaches the total and stops the run.
    ranking.emplace_back(std::isnan(loss) ? -std::numeric_limits<float>::infinity() : -loss, i);
  }
  std::ranges::sort(ranking);

  std::vector<int> selected;
  Suppressor suppressor(settings.iou_threshold);
  for (const auto& [order, anchor] : ranking) {
    if (!suppressor.Keep(boxes[anchor])) continue;
    selected.push_back(anchor);
    if (selected.size() == settings.num_hard_examples) break;
  }
  if (settings.max_negatives_per_positive > 0) LimitNegatives(settings, match, selected);
  return selected;
}

}  // namespace boxwright
