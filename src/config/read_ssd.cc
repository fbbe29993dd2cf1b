#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "config/read_anchors.h"
#include "config/read_model.h"
#include "config/read_model_parts.h"
#include "models/backbones/backbone.h"
#include "models/backbones/catalog.h"

namespace boxwright::config {
namespace {

constexpr Bounds kOptionalChannels = {0, kChannels.high};

BiFpnSettings ReadBiFpn(const Section& bifpn) {
  constexpr std::array<std::optional<BlendKind>, 4> kBlends = {
      BlendKind::kFastAttention, BlendKind::kAttention, BlendKind::kWeightedSum, std::nullopt};
  if (bifpn.Text("combine_method") == "attention") {
    bifpn.Report(Severity::kWarning, "config-ignored", "combine_method",
                 "gives plain sums, as in the original, whose softmax is of each weight alone",
                 "Use fast_attention.");
  }
  return {{.min_level = bifpn.Int("min_level", {2, kLastBackboneLevel}),
           .max_level = bifpn.Int("max_level", {kLastBackboneLevel + 1, 10}),
           .depth = bifpn.Int("num_filters", kChannels)},
          bifpn.Int("num_iterations", {1, 32}),
          kBlends.at(bifpn.Option("combine_method", {"fast_attention", "attention", "weighted_sum", "sum"}))};
}

// What the original builds where the config has no bifpn block.
BiFpnSettings UsualBiFpn(const Backbone* efficient_net) {
  constexpr std::array kDepths = {64, 88, 112, 160, 224, 288, 384, 384};
  constexpr std::array kRounds = {3, 4, 5, 6, 7, 7, 8, 8};
  constexpr int kFirstWithSums = 6;
  const auto size = efficient_net - backbones::kEfficientNets.data();
  return {{.min_level = 3, .max_level = 7, .depth = kDepths.at(size)},
          kRounds.at(size),
          size < kFirstWithSums ? std::optional(BlendKind::kFastAttention) : std::nullopt};
}

void WarnOfPadding(const Section& ssd, const Resizer& resizer, const BackboneSettings& backbone) {
  const auto is_a_level = [](float level) { return level > -1 && level < 256; };
  if (std::ranges::all_of(resizer.PadColour(ScalingOf(backbone)), is_a_level)) return;
  ssd.Child("image_resizer")
      .Child("keep_aspect_ratio_resizer")
      .Report(Severity::kWarning, "resizer-pad-value", "per_channel_pad_value",
              "is beyond any colour, since an SSD pads the pixels once they are scaled, as in the original",
              "Remove it, to pad with grey.");
}

void WarnOfResNetPyramid(const Section& features, const PyramidSettings& pyramid) {
  const PyramidSettings usual;
  if (pyramid.min_level == usual.min_level && pyramid.max_level == usual.max_level &&
      pyramid.depth == usual.depth)
    return;
  features.Report(
      Severity::kWarning, "config-original-differs", "fpn",
      "is built as written, but on a ResNet the original always builds levels 3 to 7 of depth 256",
      "To share checkpoints with the original, use those values.");
}

void ReadFeatures(const Section& ssd, const Extractor& extractor, const Resizer& resizer,
                  SsdSettings& settings) {
  const Section features = ssd.Child("feature_extractor");
  BackboneSettings& backbone = settings.backbone;
  backbone.kind = extractor.backbone;
  backbone.dialect = extractor.dialect;
  backbone.has_own_penalty = true;
  if (backbone.kind->has_widths) backbone.depth_multiplier = features.Float("depth_multiplier", {0.01, 8});
  backbone.min_depth = features.Int("min_depth", {1, kChannels.high});
  backbone.train_batch_norm = !ssd.Bool("freeze_batchnorm");
  settings.neck_hyperparams = ReadHyperparams(features.Child("conv_hyperparams"));
  if (features.Bool("override_base_feature_extractor_hyperparams"))
    backbone.hyperparams = settings.neck_hyperparams;
  if (backbone.kind->has_padding) {
    backbone.explicit_padding = features.Bool("use_explicit_padding");
    settings.depthwise_neck = features.Bool("use_depthwise");
  }
  if (backbone.explicit_padding && backbone.kind->refuses_explicit_padding) {
    features.Reject("use_explicit_padding",
                    "is true, with which the original pads each block of this backbone twice", "Remove it.");
  }
  settings.pad_to_multiple = features.Int("pad_to_multiple", {1, 1024});
  if (extractor.neck == Extractor::Neck::kPlain) {
    settings.neck = ExtraMapsSettings{features.Int("num_layers", {2, 6})};
    return;
  }
  int top = kLastBackboneLevel;
  if (extractor.neck == Extractor::Neck::kPyramid) {
    settings.neck = ReadPyramid(features.Child("fpn"));
    if (!backbone.kind->has_padding && extractor.dialect == Dialect::kKeras)
      WarnOfResNetPyramid(features, *settings.pyramid());
  } else {
    settings.neck = features.Has("bifpn") ? ReadBiFpn(features.Child("bifpn")) : UsualBiFpn(backbone.kind);
    top = settings.pyramid()->max_level;
    if (!backbone.train_batch_norm) {
      ssd.Report(Severity::kWarning, "config-original-differs", "freeze_batchnorm",
                 "freezes every batch norm here, but the original goes on training those of an EfficientNet",
                 "To train as the original does, set it to false.");
    }
  }
  RequireHalving(
      ssd, resizer,
      {"a feature pyramid", 1 << top, 1 << settings.pyramid()->min_level, settings.pad_to_multiple, true});
}

SsdHeadSettings ReadCommonHeads(const Section& predictor) {
  return {.hyperparams = ReadHyperparams(predictor.Child("conv_hyperparams")),
          .layers_before_predictor = predictor.Int("num_layers_before_predictor", {0, 32}),
          .kernel_size = predictor.Int("kernel_size", kKernelSize),
          .use_depthwise = predictor.Bool("use_depthwise"),
          .dropout_keep_probability = ReadDropout(predictor),
          .class_bias = predictor.Float("class_prediction_bias_init", kAnyNumber)};
}

std::variant<SeparateHeads, SharedHeads> ReadHeads(const Section& section) {
  const std::string kind =
      section.Choice({"convolutional_box_predictor", "weight_shared_convolutional_box_predictor"});
  if (kind.empty()) return {};
  const Section predictor = section.Child(kind);
  const SsdHeadSettings common = ReadCommonHeads(predictor);
  if (kind == "convolutional_box_predictor") {
    const int min_depth = predictor.Int("min_depth", kOptionalChannels);
    return SeparateHeads{common, min_depth,
                         predictor.Int("max_depth", {static_cast<double>(min_depth), kChannels.high})};
  }
  return SharedHeads{
      common, predictor.Int("depth", common.layers_before_predictor > 0 ? kChannels : kOptionalChannels),
      predictor.Bool("share_prediction_tower"), predictor.Bool("apply_conv_hyperparams_to_heads"),
      predictor.Bool("apply_conv_hyperparams_pointwise")};
}

void CheckAnchors(const Section& ssd, const SsdSettings& settings) {
  const PyramidSettings* pyramid = settings.pyramid();
  const int maps = pyramid != nullptr ? pyramid->max_level - pyramid->min_level + 1
                                      : std::get<ExtraMapsSettings>(settings.neck).levels;
  const std::vector<int> per_cell = AnchorsPerCell(settings.anchors);
  const auto* multiscale = std::get_if<MultiscaleAnchors>(&settings.anchors);
  if (per_cell.size() != maps) {
    ssd.Reject("anchor_generator",
               fmt::format("has {} levels, but the feature extractor gives {} maps", per_cell.size(), maps),
               "Give both the same num_layers, or the same min_level and max_level.");
  } else if (pyramid != nullptr && multiscale != nullptr && multiscale->min_level != pyramid->min_level) {
    ssd.Report(Severity::kWarning, "config-anchor-stride", "anchor_generator",
               fmt::format(
                   "starts at level {} and the pyramid at level {}, so the anchors do not lie on their cells",
                   multiscale->min_level, pyramid->min_level),
               "Give both the same min_level and max_level.");
  }
  if (std::holds_alternative<SharedHeads>(settings.heads) &&
      std::ranges::count(per_cell, per_cell[0]) != per_cell.size()) {
    ssd.Reject("anchor_generator",
               "gives the levels different numbers of anchors a cell, but they share one predictor",
               "Set reduce_boxes_in_lowest_layer: false.");
  }
}

void ReadLosses(const Section& ssd, SsdSettings& settings) {
  const Section loss = ssd.Child("loss");
  settings.class_loss = ReadClassLoss(loss.Child("classification_loss"));
  const Section localization = loss.Child("localization_loss");
  if (const std::string kind = localization.Choice({"weighted_smooth_l1"}); !kind.empty()) {
    settings.huber_delta = localization.Child(kind).Float("delta", kPositive);
  }
  settings.classification_weight = loss.Float("classification_weight", kNotNegative);
  settings.localization_weight = loss.Float("localization_weight", kNotNegative);
  settings.hard_examples =
      ReadHardExamples(loss, settings.classification_weight, settings.localization_weight);
  if (settings.hard_examples && loss.Child("classification_loss").Has("weighted_sigmoid_focal")) {
    loss.Reject("hard_example_miner",
                "does not go with weighted_sigmoid_focal, which weighs hard examples itself",
                "Remove the miner, or use weighted_sigmoid.");
  }
  settings.negative_class_weight = ssd.Float("negative_class_weight", kNotNegative);
  settings.encode_background_as_zeros = ssd.Bool("encode_background_as_zeros");
  settings.normalize_by_matches = ssd.Bool("normalize_loss_by_num_matches");
  settings.normalize_localization_by_code_size = ssd.Bool("normalize_loc_loss_by_codesize");
}

}  // namespace

SsdSettings ReadSsd(const Section& ssd, const Extractor& extractor, const Resizer& resizer) {
  SsdSettings settings;
  ReadFeatures(ssd, extractor, resizer, settings);
  if (resizer.pads_after_scaling) WarnOfPadding(ssd, resizer, settings.backbone);
  settings.heads = ReadHeads(ssd.Child("box_predictor"));
  if (settings.pyramid() == nullptr && std::holds_alternative<SharedHeads>(settings.heads)) {
    ssd.Child("box_predictor")
        .Refuse("weight_shared_convolutional_box_predictor", "used without a feature pyramid",
                "Use convolutional_box_predictor, or a feature extractor with fpn in its name.");
  }
  if (const std::optional<AnchorSettings> anchors = ReadSsdAnchors(ssd.Child("anchor_generator"))) {
    settings.anchors = *anchors;
    CheckAnchors(ssd, settings);
  }
  settings.coder = ReadBoxCoder(ssd.Child("box_coder"));
  settings.matcher = ReadMatcher(ssd.Child("matcher"));
  const Section similarity = ssd.Child("similarity_calculator");
  if (const std::string kind = similarity.Choice({"iou_similarity"}); !kind.empty()) similarity.Child(kind);
  settings.post_processing = ReadPostProcessing(ssd.Child("post_processing"));
  settings.post_processing.has_background = ssd.Bool("add_background_class");
  ReadLosses(ssd, settings);
  return settings;
}

}  // namespace boxwright::config
