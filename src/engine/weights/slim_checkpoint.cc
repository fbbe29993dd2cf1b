#include "engine/weights/slim_checkpoint.h"

#include <algorithm>
#include <functional>
#include <map>
#include <ranges>
#include <utility>

#include "engine/weights/slim_names.h"
#include "formats/single_file_checkpoint.h"

namespace boxwright {
namespace {

using Shapes = std::map<std::string, Shape>;
using Reader = std::function<void(const std::string& key, std::span<float> values)>;

bool IsInDetector(const std::string& key) {
  return key.starts_with("FeatureExtractor/") || key.starts_with("FirstStageFeatureExtractor/");
}

class SlimCheckpoint final : public WeightSource {
 public:
  SlimCheckpoint(std::string name, Shapes shapes, Reader read)
      : name_(std::move(name)),
        shapes_(std::move(shapes)),
        read_(std::move(read)),
        holds_detector_(std::ranges::any_of(std::views::keys(shapes_), IsInDetector)) {}

  std::string name() const override { return name_; }
  Dialect dialect() const override { return Dialect::kSlim; }
  bool holds_detector() const override { return holds_detector_; }

  Match Find(const Network& network, VariableId id) const override {
    const std::string key = KeyOf(network.origins[id]);
    if (LacksGamma(key)) return {key, network.graph.variables()[id].shape};
    return {key, shapes_.contains(key) ? std::optional(shapes_.at(key)) : std::nullopt};
  }

  void Read(const Network& network, VariableId id, std::span<float> values) const override {
    const std::string key = KeyOf(network.origins[id]);
    LacksGamma(key) ? void(std::ranges::fill(values, 1.F)) : read_(key, values);
  }

  // A network's depth is part of its variables' names.
  std::optional<std::string> SurplusLayer(const Network&) const override { return std::nullopt; }

 private:
  // Slim's Inception classifiers have batch norms without one, which is to have ones.
  bool LacksGamma(const std::string& key) const {
    return key.ends_with("/gamma") && !shapes_.contains(key) &&
           shapes_.contains(key.substr(0, key.rfind('/')) + "/beta");
  }

  std::string KeyOf(const Origin& origin) const {
    return holds_detector_ ? origin.tf1_name : SlimClassifierName(origin);
  }

  std::string name_;
  Shapes shapes_;
  Reader read_;
  bool holds_detector_;
};

}  // namespace

std::unique_ptr<WeightSource> SlimWeights(CheckpointReader checkpoint) {
  const auto file = std::make_shared<CheckpointReader>(std::move(checkpoint));
  Shapes shapes;
  for (const CheckpointEntry& entry : file->entries()) shapes[entry.key] = entry.shape;
  return std::make_unique<SlimCheckpoint>(
      file->prefix(), std::move(shapes),
      [file](const std::string& key, std::span<float> values) { file->Read(*file->FindKey(key), values); });
}

std::unique_ptr<WeightSource> SlimWeightsOfSingleFile(const std::string& path) {
  std::map<std::string, FloatTensor> tensors = ReadSingleFileCheckpoint(path);
  Shapes shapes;
  for (const auto& [key, tensor] : tensors) shapes[key] = tensor.shape;
  return std::make_unique<SlimCheckpoint>(
      path, std::move(shapes),
      [tensors = std::move(tensors)](const std::string& key, std::span<float> values) {
        std::ranges::copy(tensors.at(key).values, values.begin());
      });
}

}  // namespace boxwright
