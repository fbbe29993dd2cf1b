#include "engine/weights/slim_checkpoint.h"

#include <algorithm>
#include <utility>

#include "engine/weights/slim_names.h"

namespace boxwright {
namespace {

bool IsInDetector(const CheckpointEntry& entry) {
  return entry.key.starts_with("FeatureExtractor/") || entry.key.starts_with("FirstStageFeatureExtractor/");
}

class SlimCheckpoint final : public WeightSource {
 public:
  explicit SlimCheckpoint(CheckpointReader checkpoint)
      : checkpoint_(std::move(checkpoint)),
        holds_detector_(std::ranges::any_of(checkpoint_.entries(), IsInDetector)) {}

  std::string name() const override { return checkpoint_.prefix(); }
  Dialect dialect() const override { return Dialect::kSlim; }
  bool holds_detector() const override { return holds_detector_; }

  Match Find(const Network& network, VariableId id) const override {
    const std::string key = KeyOf(network.origins[id]);
    const CheckpointEntry* entry = checkpoint_.FindKey(key);
    return {key, entry == nullptr ? std::nullopt : std::optional(entry->shape)};
  }

  void Read(const Network& network, VariableId id, std::span<float> values) const override {
    checkpoint_.Read(*checkpoint_.FindKey(KeyOf(network.origins[id])), values);
  }

  // A network's depth is part of its variables' names.
  std::optional<std::string> SurplusLayer(const Network&) const override { return std::nullopt; }

 private:
  std::string KeyOf(const Origin& origin) const {
    return holds_detector_ ? origin.tf1_name : SlimClassifierName(origin);
  }

  CheckpointReader checkpoint_;
  bool holds_detector_;
};

}  // namespace

std::unique_ptr<WeightSource> SlimWeights(CheckpointReader checkpoint) {
  return std::make_unique<SlimCheckpoint>(std::move(checkpoint));
}

}  // namespace boxwright
