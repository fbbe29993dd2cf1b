#include "engine/weights/keras_checkpoint.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "engine/checkpoints.h"

namespace boxwright {
namespace {

constexpr std::string_view kLayerPrefix = "/layer_with_weights-";

class KerasCheckpoint final : public WeightSource {
 public:
  explicit KerasCheckpoint(CheckpointReader checkpoint)
      : checkpoint_(std::move(checkpoint)),
        holds_detector_(checkpoint_.Find("feature_extractor/layer_with_weights-0/kernel") == nullptr) {}

  std::string name() const override { return checkpoint_.prefix(); }
  Dialect dialect() const override { return ReadDialect(checkpoint_); }
  bool is_tf2() const override { return true; }
  bool holds_detector() const override { return holds_detector_; }

  Match Find(const Network& network, VariableId id) const override {
    const std::string path = PathOf(network, id);
    const CheckpointEntry* entry = checkpoint_.Find(path);
    return {path, entry == nullptr ? std::nullopt : std::optional(entry->shape)};
  }

  void Read(const Network& network, VariableId id, std::span<float> values) const override {
    checkpoint_.Read(*checkpoint_.Find(PathOf(network, id)), values);
  }

  // A classifier's layers are numbered through to its end, so there a wrong depth shows in the shapes.
  std::optional<std::string> SurplusLayer(const Network& network) const override {
    if (!holds_detector_) return std::nullopt;
    std::map<std::string, int> counts;
    for (VariableId id = 0; id < std::ssize(network.origins); ++id) {
      const std::string& path = network.graph.variables()[id].path;
      if (network.origins[id].part != Part::kBackbone || !path.contains(kLayerPrefix)) continue;
      const size_t number = path.find(kLayerPrefix) + kLayerPrefix.size();
      int& count = counts[path.substr(0, number)];
      count = std::max(count, std::stoi(path.substr(number)) + 1);
    }
    for (const auto& [prefix, count] : counts) {
      std::string next = fmt::format("{}{}/kernel", prefix, count);
      if (checkpoint_.Find(next) != nullptr) return next;
    }
    return std::nullopt;
  }

 private:
  std::string PathOf(const Network& network, VariableId id) const {
    const Origin& origin = network.origins[id];
    if (holds_detector_ || origin.part != Part::kBackbone) return network.graph.variables()[id].path;
    return "feature_extractor/" + origin.backbone_path;
  }

  CheckpointReader checkpoint_;
  bool holds_detector_;
};

}  // namespace

std::unique_ptr<WeightSource> KerasWeights(CheckpointReader checkpoint) {
  return std::make_unique<KerasCheckpoint>(std::move(checkpoint));
}

}  // namespace boxwright
