#include "graph/blend.h"

#include <algorithm>

namespace boxwright {
namespace {

float FastAttentionSum(std::span<const float> weights) {
  constexpr float kLeast = 1e-4F;
  return std::ranges::fold_left(weights, kLeast,
                                [](float sum, float one) { return sum + std::max(one, 0.F); });
}

}  // namespace

std::vector<float> BlendShares(BlendKind kind, std::span<const float> weights) {
  std::vector<float> shares(weights.begin(), weights.end());
  for (float& share : shares) {
    if (kind == BlendKind::kAttention) share = 1;
    if (kind == BlendKind::kFastAttention) share = std::max(share, 0.F) / FastAttentionSum(weights);
  }
  return shares;
}

std::vector<float> BlendSlopes(BlendKind kind, std::span<const float> weights) {
  const std::vector<float> shares = BlendShares(kind, weights);
  std::vector<float> slopes;
  for (size_t weight = 0; weight < shares.size(); ++weight) {
    for (size_t share = 0; share < shares.size(); ++share) {
      float slope = weight == share && kind != BlendKind::kAttention ? 1 : 0;
      if (kind == BlendKind::kFastAttention)
        slope = weights[weight] > 0 ? (slope - shares[share]) / FastAttentionSum(weights) : 0;
      slopes.push_back(slope);
    }
  }
  return slopes;
}

}  // namespace boxwright
