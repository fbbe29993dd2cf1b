#include "models/detectors/heads.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "models/layers.h"

namespace boxwright {
namespace {

// What tells the box head from the class head.
struct Side {
  const char* group;
  const char* list;
  const char* name;
  int columns;
  float keep_probability;
  float bias;

  // In the original, dropout is the first layer of the head's list.
  int first_slot() const { return keep_probability < 1 ? 1 : 0; }
};

using Sides = std::array<Side, 2>;
// The maps that the box head and the class head have given so far.
using Outputs = std::array<std::vector<Value>, 2>;

Sides SidesOf(const SsdHeadSettings& settings, int class_columns) {
  return {{{"box_encodings", "_box_encoder_layers", "BoxEncodingPredictor", 4, 1, 0},
           {"class_predictions_with_background", "_class_predictor_layers", "ClassPredictor", class_columns,
            settings.dropout_keep_probability, settings.class_bias}}};
}

Predictions Join(Network& network, const Sides& sides, Outputs outputs) {
  network.class_kernel = LastKernel(network.graph, outputs[1].back());
  const auto join = [&](int side) {
    outputs.at(side).insert(outputs.at(side).begin(), network.image);
    return network.graph.Add(op::JoinRows{sides.at(side).columns}, outputs.at(side), sides.at(side).group);
  };
  return {join(0), join(1)};
}

// The last layers of one level, where each level has its own.
Value AddOwnPredictor(const Layers& layers, Value x, const std::string& path, int level, const Side& side,
                      int anchors, const SsdHeadSettings& settings) {
  const std::string list = fmt::format("{}/_prediction_heads/{}/{}/{}", path, side.group, level, side.list);
  const Hyperparams& hyperparams = settings.hyperparams;
  const auto predict = [&](int slot, const Window& window, float bias) {
    return layers.Conv(x, {fmt::format("{}/{}", list, slot), side.name, side.name}, anchors * side.columns,
                       window, KernelStyle::Of(hyperparams), bias);
  };
  x = layers.Dropout(x, side.keep_probability, "dropout");
  if (!settings.use_depthwise) return predict(side.first_slot(), Square(settings.kernel_size), side.bias);
  const UnitName unit = UnitName::InList(list, side.first_slot(), fmt::format("{}_depthwise", side.name));
  x = layers.Depthwise(x, unit.conv, Square(settings.kernel_size), {}, BiasOf(hyperparams));
  x = layers.NormAndActivate(x, unit.norm, hyperparams);
  return predict(side.first_slot() + 3, {}, side.bias);
}

Predictions AddSeparateHeads(Network& network, const std::vector<Value>& maps, const SsdSettings& settings,
                             int class_columns) {
  const auto& heads = std::get<SeparateHeads>(settings.heads);
  const std::vector<int> anchors = AnchorsPerCell(settings.anchors);
  const Sides sides = SidesOf(heads, class_columns);
  Outputs outputs;
  for (int level = 0; level < std::ssize(maps); ++level) {
    const Layers layers(network, Part::kHead, fmt::format("BoxPredictor_{}/", level),
                        settings.backbone.train_batch_norm);
    Value x = maps[level];
    const int depth = std::max(std::min(layers.channels(x), heads.max_depth), heads.min_depth);
    for (int i = 0; depth > 0 && i < heads.layers_before_predictor; ++i) {
      const UnitName name = UnitName::InList(fmt::format("model/_box_predictor/_shared_nets/{}", level),
                                             3 * i, fmt::format("Conv2d_{}_1x1_{}", i, depth));
      x = layers.Unit(x, name, depth, {}, heads.hyperparams, BiasOf(heads.hyperparams));
    }
    for (int side = 0; side < 2; ++side) {
      outputs.at(side).push_back(
          AddOwnPredictor(layers, x, "model/_box_predictor", level, sides.at(side), anchors[level], heads));
    }
  }
  return Join(network, sides, outputs);
}

// Levels share the kernels, but each has its own batch norms.
class SharedHeadLayers {
 public:
  SharedHeadLayers(Network& network, const SsdSettings& settings)
      : layers_(network, Part::kHead, "WeightSharedConvolutionalBoxPredictor/",
                settings.backbone.train_batch_norm),
        heads_(std::get<SharedHeads>(settings.heads)),
        style_(KernelStyle::Of(heads_.hyperparams)) {}

  Value Tower(Value x, std::string_view tower, const Side& side, int level) const {
    const Hyperparams& hyperparams = heads_.hyperparams;
    const BiasStart bias = hyperparams.batch_norm && !hyperparams.force_use_bias ? BiasStart() : 0.F;
    for (int i = 0; i < heads_.layers_before_predictor; ++i) {
      const std::string name = fmt::format("{}/conv2d_{}", tower, i);
      const std::string norm = fmt::format("{}/BatchNorm/feature_{}", name, level);
      x = Conv(x, {fmt::format("model/_box_predictor/_head_scope_conv_layers/{}/{}", tower, i), name, name},
               heads_.depth, style_, heads_.hyperparams_on_pointwise ? style_ : KernelStyle(), bias);
      const std::string path = fmt::format("model/_box_predictor/_base_tower_layers_for_heads/{}/{}/{}",
                                           side.group, level, 3 * i + 1);
      x = layers_.NormAndActivate(x, {path, norm, norm}, hyperparams);
    }
    return x;
  }

  Value Predictor(Value x, std::string_view owner, const char* name, const Side& side, int anchors) const {
    const std::string path =
        fmt::format("model/_box_predictor/{}/{}/{}", owner, side.list, side.first_slot());
    const KernelStyle halves = heads_.hyperparams_on_heads ? style_ : KernelStyle();
    return Conv(layers_.Dropout(x, side.keep_probability, "dropout"), {path, name, name},
                anchors * side.columns, halves, halves, side.bias);
  }

 private:
  Value Conv(Value x, const LayerName& name, int channels, const KernelStyle& depthwise,
             const KernelStyle& pointwise, BiasStart bias) const {
    const Window window = Square(heads_.kernel_size);
    return heads_.use_depthwise ? layers_.Separable(x, name, channels, window, depthwise, pointwise, bias)
                                : layers_.Conv(x, name, channels, window, style_, bias);
  }

  Layers layers_;
  const SharedHeads& heads_;
  KernelStyle style_;
};

Predictions AddSharedHeads(Network& network, const std::vector<Value>& maps, const SsdSettings& settings,
                           int class_columns) {
  const auto& heads = std::get<SharedHeads>(settings.heads);
  const SharedHeadLayers layers(network, settings);
  const int anchors = AnchorsPerCell(settings.anchors).front();
  const Sides sides = SidesOf(heads, class_columns);
  Outputs outputs;
  for (int level = 0; level < std::ssize(maps); ++level) {
    Value x = layers.Tower(maps[level], heads.share_tower ? "PredictionTower" : "BoxPredictionTower",
                           sides[0], level);
    outputs[0].push_back(layers.Predictor(x, "_box_prediction_head", "BoxPredictor", sides[0], anchors));
    if (!heads.share_tower) x = layers.Tower(maps[level], "ClassPredictionTower", sides[1], level);
    outputs[1].push_back(layers.Predictor(x, "_prediction_heads/class_predictions_with_background",
                                          "ClassPredictor", sides[1], anchors));
  }
  return Join(network, sides, outputs);
}

}  // namespace

Predictions AddSsdHeads(Network& network, const std::vector<Value>& maps, const SsdSettings& settings,
                        int classes) {
  const auto add = std::holds_alternative<SharedHeads>(settings.heads) ? AddSharedHeads : AddSeparateHeads;
  network.background_columns = settings.post_processing.has_background ? 1 : 0;
  const Predictions predictions = add(network, maps, settings, network.background_columns + classes);
  for (const Value map : std::span(network.graph.nodes()[predictions.codes].inputs).subspan(1))
    network.anchor_kernels.push_back(LastKernel(network.graph, map));
  return predictions;
}

Predictions AddProposalHead(Network& network, const std::vector<Value>& maps,
                            const ProposalSettings& settings) {
  Hyperparams hyperparams = settings.hyperparams;
  hyperparams.activation = ActivationKind::kRelu6;  // The original's, whatever the config says.
  if (std::optional<BatchNormSettings>& norm = hyperparams.batch_norm; norm && maps.size() > 1) {
    // The original moves the shared statistics once for each level in turn. Our moves are added up.
    const auto levels = static_cast<float>(maps.size());
    norm->decay = 1 - (1 - std::pow(norm->decay, levels)) / levels;
  }
  const std::string list = "model/_first_stage_box_predictor_first_conv";
  const UnitName shared = {LayerName::InSequential(list, 0, 0, "RPNConv", "Conv"),
                           LayerName::InSequential(list, 1, 1, "RPNBatchNorm", "Conv/BatchNorm")};
  const Layers layers(network, Part::kHead, "FirstStageBoxPredictor/", true);
  const SsdHeadSettings head = {.hyperparams = hyperparams};
  const Sides sides = SidesOf(head, 2);
  Outputs outputs;
  for (int level = 0; level < std::ssize(maps); ++level) {
    const Value x = Layers(network, Part::kHead, "", true)
                        .Unit(maps[level], shared, settings.depth,
                              Square(settings.kernel_size, 1, Padding::kSame, settings.dilation), hyperparams,
                              BiasOf(hyperparams));
    for (int side = 0; side < 2; ++side) {
      outputs.at(side).push_back(AddOwnPredictor(layers, x, "model/_first_stage_box_predictor", level,
                                                 sides.at(side), AnchorsPerCell(settings.anchors)[level],
                                                 head));
    }
  }
  return Join(network, sides, outputs);
}

Predictions AddClassifierHead(Network& network, Value features, const BoxClassifierSettings& settings,
                              int classes) {
  const Layers layers(network, Part::kHead, "SecondStageBoxPredictor/", true);
  const Value mean = layers.Add(op::SpatialMean{}, {features}, "spatial_mean");
  Sides sides = SidesOf({.dropout_keep_probability = settings.dropout_keep_probability}, 1 + classes);
  sides[0].keep_probability = settings.dropout_keep_probability;
  if (!settings.share_box_across_classes) sides[0].columns *= classes;
  Outputs outputs;
  for (int i = 0; i < 2; ++i) {
    const Side& side = sides.at(i);
    const std::string path = fmt::format("model/_mask_rcnn_box_predictor/_{}_prediction_head/{}/{}",
                                         i == 0 ? "box" : "class", side.list, side.first_slot() + 1);
    outputs.at(i) = {layers.Dense(layers.Dropout(mean, side.keep_probability, "dropout"),
                                  {path, fmt::format("{}_dense", side.name), side.name}, side.columns)};
  }
  return Join(network, sides, outputs);
}

VariableId LastKernel(const Graph& graph, Value output) {
  return std::get<op::Conv>(graph.nodes()[graph.nodes()[output].inputs[0]].op).kernel;
}

}  // namespace boxwright
