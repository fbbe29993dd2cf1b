#include "models/backbones/backbone.h"

#include <array>

#include "models/backbones/keras_numbering.h"
#include "models/backbones/networks.h"

namespace boxwright {
namespace {

bool IsMobileNet(Backbone kind) { return kind == Backbone::kMobileNetV1 || kind == Backbone::kMobileNetV2; }
bool IsResNet(Backbone kind) { return !IsMobileNet(kind) && kind != Backbone::kInceptionResNetV2; }

// `resnet_l2` differs between the detectors.
Hyperparams OwnHyperparams(Backbone kind, float resnet_l2) {
  if (IsMobileNet(kind)) {
    return {{.kind = Initializer::Kind::kTruncatedNormal, .deviation = 0.09F},
            {.l2 = 4e-5F},
            ActivationKind::kRelu6,
            BatchNormSettings{.decay = 0.9997F, .epsilon = 1e-3F, .scale = true}};
  }
  if (IsResNet(kind)) {
    return {{.kind = Initializer::Kind::kScaledTruncatedNormal, .fan = Initializer::Fan::kIn},
            {.l2 = resnet_l2},
            ActivationKind::kRelu,
            BatchNormSettings{.decay = 0.997F, .epsilon = 1e-5F, .scale = true}};
  }
  return {.batch_norm = BatchNormSettings{.decay = 0.9997F, .epsilon = 1e-3F}};
}

BackboneSettings WithHyperparams(BackboneSettings settings, float resnet_l2) {
  const Hyperparams own = OwnHyperparams(settings.kind, resnet_l2);
  Hyperparams chosen = settings.hyperparams.value_or(own);
  if (settings.dialect == Dialect::kTorch) {
    // The config may say how these weights go on learning, but not what they compute.
    chosen.activation = own.activation;
    chosen.batch_norm = BatchNormSettings{
        .decay = chosen.batch_norm.value_or(BatchNormSettings()).decay, .epsilon = 1e-5F, .scale = true};
  }
  // Slim's ResNet hands each layer its own batch norm's settings, which the config's do not displace.
  if (settings.dialect == Dialect::kSlim && IsResNet(settings.kind)) chosen.batch_norm = own.batch_norm;
  settings.hyperparams = chosen;
  return settings;
}

Layers BackboneLayers(Network& network, const std::string& tf1_owner, const BackboneSettings& settings) {
  return {network, Part::kBackbone, tf1_owner + "/" + Tf1Scope(settings.kind) + "/",
          settings.train_batch_norm};
}

}  // namespace

PixelScaling ScalingOf(const BackboneSettings& settings) {
  if (settings.dialect == Dialect::kTorch) {
    constexpr std::array kMean = {0.485F, 0.456F, 0.406F};
    constexpr std::array kDeviation = {0.229F, 0.224F, 0.225F};
    PixelScaling scaling;
    for (int c = 0; c < 3; ++c) {
      scaling.scale.at(c) = 1 / (255 * kDeviation.at(c));
      scaling.offset.at(c) = -kMean.at(c) / kDeviation.at(c);
    }
    return scaling;
  }
  if (IsResNet(settings.kind)) return {.offset = {-123.68F, -116.779F, -103.939F}};
  return {{2 / 255.F, 2 / 255.F, 2 / 255.F}, {-1, -1, -1}};
}

std::string Tf1Scope(Backbone backbone) {
  constexpr std::array kScopes = {"MobilenetV1",   "MobilenetV2",   "resnet_v1_50",
                                  "resnet_v1_101", "resnet_v1_152", "InceptionResnetV2"};
  return kScopes.at(static_cast<int>(backbone));
}

std::vector<Value> AddSsdBackbone(Network& network, const SsdSettings& settings) {
  const BackboneSettings backbone = WithHyperparams(settings.backbone, 2e-4F);
  const Layers layers = BackboneLayers(network, "FeatureExtractor", backbone);
  const bool pyramid = std::holds_alternative<PyramidSettings>(settings.neck);
  std::vector<Value> maps;
  if (IsMobileNet(backbone.kind)) {
    const auto add =
        backbone.kind == Backbone::kMobileNetV1 ? backbones::MobileNetV1 : backbones::MobileNetV2;
    const backbones::MobileNetMaps all =
        add(layers, network.image, backbone, pyramid && settings.depthwise_neck);
    maps = pyramid ? all.pyramid : std::vector{all.widest_at_level_4, all.pyramid.back()};
  } else {
    maps = backbones::ResNetPyramid(layers, network.image, backbone);
  }
  NumberKerasLayers(network, network.image, maps, "model/_feature_extractor/classification_backbone");
  return maps;
}

Value AddProposalFeatures(Network& network, const FasterRcnnSettings& settings) {
  const BackboneSettings backbone = WithHyperparams(settings.backbone, 0);
  const auto add =
      IsResNet(backbone.kind) ? backbones::ResNetFirstStage : backbones::InceptionResNetFirstStage;
  const Value features = add(BackboneLayers(network, "FirstStageFeatureExtractor", backbone), network.image,
                             backbone, settings.stride);
  NumberKerasLayers(network, network.image, {&features, 1}, "model/_feature_extractor_for_proposal_features");
  return features;
}

Value AddClassifierFeatures(Network& network, Value crops, const FasterRcnnSettings& settings) {
  const BackboneSettings backbone = WithHyperparams(settings.backbone, 0);
  const auto add =
      IsResNet(backbone.kind) ? backbones::ResNetSecondStage : backbones::InceptionResNetSecondStage;
  const Value features =
      add(BackboneLayers(network, "SecondStageFeatureExtractor", backbone), crops, backbone);
  NumberKerasLayers(network, crops, {&features, 1}, "model/_feature_extractor_for_box_classifier_features");
  return features;
}

}  // namespace boxwright
