#include "detection/sampler.h"

#include <algorithm>

#include "base/error.h"

namespace boxwright {
namespace {

void KeepRandom(std::vector<int>& indices, size_t count, Random& random) {
  if (indices.size() <= count) return;
  for (size_t i = 0; i < count; ++i) std::swap(indices[i], indices[i + random.Below(indices.size() - i)]);
  indices.resize(count);
}

}  // namespace

std::vector<int> SampleBalanced(const SamplerSettings& settings, std::span<const float> labels,
                                std::span<const float> class_weights, Random random) {
  Require(labels.size() == class_weights.size(), "each label needs a weight");
  std::vector<int> sample;
  std::vector<int> negatives;
  for (int i = 0; i < labels.size(); ++i) {
    if (class_weights[i] != 0) (labels[i] > 0 ? sample : negatives).push_back(i);
  }
  KeepRandom(sample, static_cast<size_t>(double{settings.positive_fraction} * settings.count), random);
  KeepRandom(negatives, settings.count - sample.size(), random);
  sample.insert(sample.end(), negatives.begin(), negatives.end());
  std::ranges::sort(sample);
  return sample;
}

}  // namespace boxwright
