#include "models/backbones/backbone.h"

#include "models/backbones/keras_numbering.h"

namespace boxwright {
namespace {

BackboneSettings WithHyperparams(BackboneSettings settings) {
  Hyperparams own = settings.kind->hyperparams;
  if (!settings.has_own_penalty) own.penalty = {};
  Hyperparams chosen = settings.hyperparams.value_or(own);
  if (settings.dialect == Dialect::kTorch) {
    // The config may say how these weights go on learning, but not what they compute.
    chosen.activation = own.activation;
    chosen.batch_norm = BatchNormSettings{
        .decay = chosen.batch_norm.value_or(BatchNormSettings()).decay, .epsilon = 1e-5F, .scale = true};
  }
  settings.hyperparams = chosen;
  return settings;
}

Layers BackboneLayers(Network& network, const std::string& tf1_owner, const BackboneSettings& settings) {
  return {network, Part::kBackbone, tf1_owner + "/" + settings.kind->scope + "/", settings.train_batch_norm};
}

}  // namespace

PixelScaling ScalingOf(const BackboneSettings& settings) {
  return settings.dialect == Dialect::kTorch ? kImageNetScaling : settings.kind->scaling;
}

std::vector<Value> AddBackbone(Network& network, Value image, const BackboneSettings& settings, Use use,
                               const std::string& owner, const std::string& path) {
  const auto [maps, end] = settings.kind->whole(BackboneLayers(network, "FeatureExtractor", settings), image,
                                                WithHyperparams(settings), use);
  const std::vector<Value> outputs = end ? std::vector{*end} : maps;
  NumberAsClassifier(network, image, outputs);
  NumberKerasLayers(network, image, outputs, owner + "/" + path);
  if (settings.kind->used_model != nullptr)
    NumberKerasLayers(network, image, maps, owner + "/" + settings.kind->used_model);
  return maps;
}

Value AddProposalFeatures(Network& network, const BackboneSettings& settings, int stride) {
  const Value features =
      settings.kind->first_stage(BackboneLayers(network, "FirstStageFeatureExtractor", settings),
                                 network.image, WithHyperparams(settings), stride);
  NumberAsClassifier(network, network.image, {&features, 1});
  NumberKerasLayers(network, network.image, {&features, 1}, "model/_feature_extractor_for_proposal_features");
  return features;
}

Value AddClassifierFeatures(Network& network, Value crops, const BackboneSettings& settings) {
  const Value features = settings.kind->second_stage(
      BackboneLayers(network, "SecondStageFeatureExtractor", settings), crops, WithHyperparams(settings));
  NumberAsClassifier(network, crops, {&features, 1});
  NumberKerasLayers(network, crops, {&features, 1}, "model/_feature_extractor_for_box_classifier_features");
  return features;
}

}  // namespace boxwright
