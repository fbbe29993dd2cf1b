#include "engine/weights/torch_layouts.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <regex>

#include "models/backbones/catalog.h"

namespace boxwright {
namespace {

using Translation = std::optional<TorchUnit>;

TorchUnit InTransformers(const std::string& module) {
  return {module + ".convolution", module + ".normalization"};
}
TorchUnit InSequence(const std::string& module, int index = 0) {
  return {fmt::format("{}.{}", module, index), fmt::format("{}.{}", module, index + 1)};
}

// Stages and blocks count from 0. Layer 0 is the shortcut.
struct ResNetPlace {
  int stage, block, layer;
};

std::optional<ResNetPlace> PlaceInResNet(const std::string& unit) {
  static const std::regex kForm(R"(block(\d)/unit_(\d+)/bottleneck_v1/(?:shortcut|conv(\d)))");
  std::smatch parts;
  if (!std::regex_match(unit, parts, kForm)) return std::nullopt;
  return ResNetPlace{std::stoi(parts[1]) - 1, std::stoi(parts[2]) - 1,
                     parts[3].matched ? std::stoi(parts[3]) : 0};
}

Translation TimmResNet(const std::string& unit) {
  if (unit == "conv1") return TorchUnit{"conv1", "bn1"};
  const std::optional<ResNetPlace> place = PlaceInResNet(unit);
  if (!place) return std::nullopt;
  const std::string block = fmt::format("layer{}.{}", place->stage + 1, place->block);
  if (place->layer == 0) return InSequence(block + ".downsample");
  return TorchUnit{fmt::format("{}.conv{}", block, place->layer),
                   fmt::format("{}.bn{}", block, place->layer)};
}

Translation TransformersResNet(const std::string& unit) {
  if (unit == "conv1") return InTransformers("embedder.embedder");
  const std::optional<ResNetPlace> place = PlaceInResNet(unit);
  if (!place) return std::nullopt;
  const std::string block = fmt::format("encoder.stages.{}.layers.{}", place->stage, place->block);
  return InTransformers(place->layer == 0 ? block + ".shortcut"
                                          : fmt::format("{}.layer.{}", block, place->layer - 1));
}

// Block 0 has no expansion.
struct MobileNetPlace {
  enum Layer { kExpand, kDepthwise, kProject };

  int block;
  Layer layer;

  int index_in_block() const { return block == 0 ? layer - 1 : layer; }
};

std::optional<MobileNetPlace> PlaceInMobileNetV2(const std::string& unit) {
  static const std::regex kForm(R"(expanded_conv(?:_(\d+))?/(?:(expand)|(depthwise)|project))");
  std::smatch parts;
  if (!std::regex_match(unit, parts, kForm)) return std::nullopt;
  MobileNetPlace place = {parts[1].matched ? std::stoi(parts[1]) : 0, MobileNetPlace::kProject};
  if (parts[2].matched) place.layer = MobileNetPlace::kExpand;
  if (parts[3].matched) place.layer = MobileNetPlace::kDepthwise;
  return place;
}

Translation TimmMobileNetV2(const std::string& unit) {
  if (unit == "Conv") return TorchUnit{"conv_stem", "bn1"};
  if (unit == "Conv_1") return TorchUnit{"conv_head", "bn2"};
  const std::optional<MobileNetPlace> place = PlaceInMobileNetV2(unit);
  if (!place) return std::nullopt;
  constexpr std::array kFirstBlocks = {0, 1, 3, 6, 10, 13, 16};
  const auto stage = std::ranges::upper_bound(kFirstBlocks, place->block) - kFirstBlocks.begin() - 1;
  const std::string block = fmt::format("blocks.{}.{}", stage, place->block - kFirstBlocks.at(stage));
  const std::array convs = {"conv_pw", "conv_dw", place->block == 0 ? "conv_pw" : "conv_pwl"};
  return TorchUnit{fmt::format("{}.{}", block, convs.at(place->layer)),
                   fmt::format("{}.bn{}", block, place->index_in_block() + 1)};
}

Translation TorchvisionMobileNetV2(const std::string& unit) {
  if (unit == "Conv") return InSequence("features.0");
  if (unit == "Conv_1") return InSequence("features.18");
  const std::optional<MobileNetPlace> place = PlaceInMobileNetV2(unit);
  if (!place) return std::nullopt;
  const std::string block = fmt::format("features.{}.conv", place->block + 1);
  if (place->layer == MobileNetPlace::kProject) return InSequence(block, place->index_in_block());
  return InSequence(fmt::format("{}.{}", block, place->index_in_block()));
}

Translation TransformersMobileNetV2(const std::string& unit) {
  if (unit == "Conv") return InTransformers("conv_stem.first_conv");
  if (unit == "Conv_1") return InTransformers("conv_1x1");
  const std::optional<MobileNetPlace> place = PlaceInMobileNetV2(unit);
  if (!place) return std::nullopt;
  constexpr std::array kLayers = {"expand_1x1", "conv_3x3", "reduce_1x1"};
  const std::string block = place->block == 0 ? "conv_stem" : fmt::format("layer.{}", place->block - 1);
  return InTransformers(fmt::format("{}.{}", block, kLayers.at(place->layer)));
}

Translation TransformersMobileNetV1(const std::string& unit) {
  if (unit == "Conv2d_0") return InTransformers("conv_stem");
  static const std::regex kForm(R"(Conv2d_(\d+)_(?:depthwise|(pointwise)))");
  std::smatch parts;
  if (!std::regex_match(unit, parts, kForm)) return std::nullopt;
  return InTransformers(fmt::format("layer.{}", 2 * (std::stoi(parts[1]) - 1) + (parts[2].matched ? 1 : 0)));
}

// "repeat_1.0" for "Repeat_1/block17_1", and "mixed_5b" for "Mixed_5b".
std::string TimmInceptionBlock(std::string scope) {
  static const std::regex kRepeated(R"(Repeat(.*)/block\d+_(\d+))");
  if (std::smatch parts; std::regex_match(scope, parts, kRepeated)) {
    return fmt::format("repeat{}.{}", parts[1].str(), std::stoi(parts[2]) - 1);
  }
  scope.front() = static_cast<char>(std::tolower(scope.front()));
  return scope;
}

Translation TimmInceptionResNet(const std::string& unit) {
  const auto in = [](const std::string& module) { return TorchUnit{module + ".conv", module + ".bn"}; };
  static const std::regex kAlone(R"(Conv2d_(\d[ab])_.*)");
  static const std::regex kInBranch(R"((.+)/Branch_(\d)/Conv2d_(?:(\d[a-c])_)?\dx\d)");
  static const std::regex kAfterBranches(R"((.+)/Conv2d_1x1)");
  std::smatch parts;
  if (std::regex_match(unit, parts, kAlone)) return in("conv2d_" + parts[1].str());
  if (std::regex_match(unit, parts, kInBranch)) {
    const std::string branch = fmt::format("{}.branch{}", TimmInceptionBlock(parts[1]), parts[2].str());
    if (!parts[3].matched || branch == "mixed_6a.branch0") return in(branch);
    // "1a" is the strided layer that ends a branch of a reduction.
    const bool is_long = branch == "mixed_6a.branch1" || branch == "mixed_7a.branch2";
    const int last = is_long ? 2 : 1;
    return in(fmt::format("{}.{}", branch, parts[3] == "1a" ? last : parts[3].str().back() - 'a'));
  }
  if (std::regex_match(unit, parts, kAfterBranches))
    return TorchUnit{TimmInceptionBlock(parts[1]) + ".conv2d", ""};
  return std::nullopt;
}

Translation TimmEfficientNet(const std::string& unit) {
  if (unit == "stem") return TorchUnit{"conv_stem", "bn1"};
  if (unit == "top") return TorchUnit{"conv_head", "bn2"};
  if (unit == "logits") return TorchUnit{"classifier", ""};
  static const std::regex kForm(R"(stack_(\d)/block_(\d+)/(expand|depthwise|se_reduce|se_expand|project))");
  std::smatch parts;
  if (!std::regex_match(unit, parts, kForm)) return std::nullopt;
  const bool expands = parts[1] != "0";
  const std::map<std::string, TorchUnit> layers = {
      {"expand", {"conv_pw", "bn1"}},
      {"depthwise", {"conv_dw", expands ? "bn2" : "bn1"}},
      {"se_reduce", {"se.conv_reduce"}},
      {"se_expand", {"se.conv_expand"}},
      {"project", {expands ? "conv_pwl" : "conv_pw", expands ? "bn3" : "bn2"}}};
  const std::string block = fmt::format("blocks.{}.{}.", parts[1].str(), parts[2].str());
  return TorchUnit{block + layers.at(parts[3]).conv, block + layers.at(parts[3]).norm};
}

// The MobileNets of transformers and timm's Inception-ResNet and tf_efficientnet were trained in TensorFlow.
// Keras's dialect keeps them of use to the original, but its thin MobileNet V1 has other widths.
const auto kLayouts = std::to_array<TorchLayout>({
    {"tf_efficientnet of timm", "blocks.1.0.se.conv_reduce.weight", "", "classifier.",
     backbones::kEfficientNets.data(), Dialect::kKeras, TimmEfficientNet, true},
    {"ResNet of timm or torchvision", "layer1.0.conv1.weight", "", "fc.", &backbones::kResNet50,
     Dialect::kTorch, TimmResNet},
    {"ResNet of transformers", "embedder.embedder.convolution.weight", "resnet.", "classifier.",
     &backbones::kResNet50, Dialect::kTorch, TransformersResNet},
    {"MobileNet V1 of transformers", "conv_stem.convolution.weight", "mobilenet_v1.", "classifier.",
     &backbones::kMobileNetV1, Dialect::kSlim, TransformersMobileNetV1},
    {"MobileNet V2 of timm", "blocks.1.0.conv_pwl.weight", "", "classifier.", &backbones::kMobileNetV2,
     Dialect::kTorch, TimmMobileNetV2},
    {"MobileNet V2 of torchvision", "features.1.conv.0.0.weight", "", "classifier.", &backbones::kMobileNetV2,
     Dialect::kTorch, TorchvisionMobileNetV2},
    {"MobileNet V2 of transformers", "conv_stem.first_conv.convolution.weight", "mobilenet_v2.",
     "classifier.", &backbones::kMobileNetV2, Dialect::kKeras, TransformersMobileNetV2},
    {"Inception-ResNet V2 of timm", "repeat_2.0.conv2d.weight", "", "classif.",
     &backbones::kInceptionResNetV2, Dialect::kKeras, TimmInceptionResNet},
});

}  // namespace

std::span<const TorchLayout> TorchLayouts() { return kLayouts; }

}  // namespace boxwright
