#include "config/read_model_parts.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/arithmetic.h"
#include "base/spelling.h"

namespace boxwright::config {
namespace {

// The original refuses a smaller input too.
constexpr Bounds kImageSide = {33, 8192};

ResizeMethod ReadResizeMethod(const Section& resizer) {
  constexpr std::array kMethods = {ResizeMethod::kBilinear, ResizeMethod::kNearestNeighbor,
                                   ResizeMethod::kBicubic, ResizeMethod::kArea};
  return kMethods.at(resizer.Option("resize_method", {"BILINEAR", "NEAREST_NEIGHBOR", "BICUBIC", "AREA"}));
}

Initializer ReadInitializer(const Section& section) {
  Initializer initializer;
  for (const auto& [name, kind] :
       {std::pair("truncated_normal_initializer", Initializer::Kind::kTruncatedNormal),
        std::pair("random_normal_initializer", Initializer::Kind::kNormal)}) {
    if (!section.Has(name)) continue;
    const Section normal = section.Child(name);
    initializer = {.kind = kind,
                   .mean = normal.Float("mean", kAnyNumber),
                   .deviation = normal.Float("stddev", kNotNegative)};
  }
  if (section.Has("variance_scaling_initializer")) {
    constexpr std::array kFans = {Initializer::Fan::kIn, Initializer::Fan::kOut, Initializer::Fan::kAverage};
    const Section scaled = section.Child("variance_scaling_initializer");
    initializer.kind = scaled.Bool("uniform") ? Initializer::Kind::kScaledUniform
                                              : Initializer::Kind::kScaledTruncatedNormal;
    initializer.factor = scaled.Float("factor", kPositive);
    initializer.fan = kFans.at(scaled.Option("mode", {"FAN_IN", "FAN_OUT", "FAN_AVG"}));
  }
  return initializer;
}

Penalty ReadPenalty(const Section& regularizer) {
  const auto weight = [&](std::string_view name) {
    return regularizer.Has(name) ? regularizer.Child(name).Float("weight", kNotNegative) : 0;
  };
  return {weight("l1_regularizer"), weight("l2_regularizer")};
}

}  // namespace

Resizer ReadResizer(const Section& section, bool scales_first) {
  Resizer resizer;
  const std::string kind = section.Choice({"fixed_shape_resizer", "keep_aspect_ratio_resizer"});
  if (kind.empty())
    return {.size = {320, 320}};  // Suits every model, so that no other fault follows from this one.
  const Section chosen = section.Child(kind);
  resizer.method = ReadResizeMethod(chosen);
  if (kind == "fixed_shape_resizer") {
    resizer.size = {chosen.Int("height", kImageSide), chosen.Int("width", kImageSide)};
    return resizer;
  }
  resizer.kind = Resizer::Kind::kKeepAspectRatio;
  resizer.min_dimension = chosen.Int("min_dimension", kImageSide);
  resizer.max_dimension =
      chosen.Int("max_dimension", {static_cast<double>(resizer.min_dimension), kImageSide.high});
  resizer.pad_to_max_dimension = chosen.Bool("pad_to_max_dimension");
  resizer.pads_after_scaling = scales_first && resizer.pad_to_max_dimension;
  if (resizer.pad_to_max_dimension && chosen.Has("per_channel_pad_value")) {
    const Bounds levels = {scales_first ? -255.0 : 0.0, 255};
    std::ranges::copy(chosen.Floats("per_channel_pad_value", levels, {3, 3}), resizer.pad_value.begin());
  }
  return resizer;
}

void RequireHalving(const Section& detector, const Resizer& resizer, const Halving& halving) {
  const int multiple = halving.multiple;
  const std::optional<Size> size = resizer.FixedSize();
  if (halving.padded_to % multiple == 0) return;
  if (!size) {
    detector.Reject(
        "image_resizer",
        fmt::format("gives images of any size, but {} needs sizes that halve evenly", halving.who),
        fmt::format("Set pad_to_max_dimension: true, with a max_dimension that is a multiple of {}.",
                    multiple));
    return;
  }
  const auto suits = [&](int side) {
    return DivideUp(RoundUp(side, halving.padded_to), halving.rounded_to) % (multiple / halving.rounded_to) ==
           0;
  };
  if (suits(size->height) && suits(size->width)) return;
  const auto sizes = [&](int step) {
    const auto nearest = [&](int side) {
      return suits(side) ? side : std::max({64, multiple, side / multiple * multiple + step});
    };
    return fmt::format("{} x {}", nearest(size->height), nearest(size->width));
  };
  std::vector<std::string> around = {sizes(0), sizes(multiple)};
  if (around[0] == around[1]) around.pop_back();
  detector.Reject(
      "image_resizer",
      fmt::format("gives {} x {}, but {} needs sizes that halve evenly", size->height, size->width,
                  halving.who),
      fmt::format(
          "Use multiples of {}, such as {}.{}", multiple, Alternatives(around),
          halving.can_pad ? fmt::format(" Or set pad_to_multiple: {} in feature_extractor.", multiple) : ""));
}

PyramidSettings ReadPyramid(const Section& fpn) {
  return {.min_level = fpn.Int("min_level", {2, kLastBackboneLevel}),
          .max_level = fpn.Int("max_level", {kLastBackboneLevel, 12}),
          .depth = fpn.Int("additional_layer_depth", kChannels)};
}

Hyperparams ReadHyperparams(const Section& section) {
  constexpr std::array kActivations = {ActivationKind::kNone, ActivationKind::kRelu, ActivationKind::kRelu6,
                                       ActivationKind::kSwish};
  Hyperparams hyperparams;
  hyperparams.initializer = ReadInitializer(section.Child("initializer"));
  hyperparams.penalty = ReadPenalty(section.Child("regularizer"));
  hyperparams.activation = kActivations.at(section.Option("activation", {"NONE", "RELU", "RELU_6", "SWISH"}));
  hyperparams.force_use_bias = section.Bool("force_use_bias");
  if (section.Has("sync_batch_norm"))
    section.Refuse("sync_batch_norm", "",
                   "Rename it to batch_norm. Each worker then uses its own statistics.");
  if (section.Has("batch_norm")) {
    const Section norm = section.Child("batch_norm");
    hyperparams.batch_norm = {.decay = norm.Float("decay", kFraction),
                              .epsilon = norm.Float("epsilon", kPositive),
                              .center = norm.Bool("center"),
                              .scale = norm.Bool("scale")};
  }
  return hyperparams;
}

float ReadDropout(const Section& predictor) {
  return predictor.Bool("use_dropout") ? predictor.Float("dropout_keep_probability", {kPositive.low, 1}) : 1;
}

PostProcessing ReadPostProcessing(const Section& section) {
  constexpr std::array kScores = {ScoreKind::kIdentity, ScoreKind::kSigmoid, ScoreKind::kSoftmax};
  const Section nms = section.Child("batch_non_max_suppression");
  return {.scores = kScores.at(section.Option("score_converter", {"IDENTITY", "SIGMOID", "SOFTMAX"})),
          .logit_scale = section.Float("logit_scale", kPositive),
          .nms = {.score_threshold = nms.Float("score_threshold", kAnyNumber),
                  .iou_threshold = nms.Float("iou_threshold", kFraction),
                  .max_detections_per_class = nms.Int("max_detections_per_class", kBoxCount),
                  .max_total_detections = nms.Int("max_total_detections", kBoxCount),
                  .class_agnostic = nms.Bool("use_class_agnostic_nms")}};
}

ClassLossKind ReadClassLoss(const Section& section) {
  const std::string kind = section.Choice({"weighted_sigmoid", "weighted_sigmoid_focal", "weighted_softmax"});
  if (kind.empty()) return {};
  const Section loss = section.Child(kind);
  if (kind == "weighted_softmax") return SoftmaxLoss{loss.Float("logit_scale", kPositive)};
  SigmoidLoss sigmoid;
  if (kind == "weighted_sigmoid_focal") {
    sigmoid.gamma = loss.Float("gamma", {0, 100});
    if (loss.Has("alpha")) sigmoid.alpha = loss.Float("alpha", kFraction);
  }
  return sigmoid;
}

std::optional<HardExampleSettings> ReadHardExamples(const Section& owner, float classification_weight,
                                                    float localization_weight) {
  if (!owner.Has("hard_example_miner")) return std::nullopt;
  const Section miner = owner.Child("hard_example_miner");
  const std::array<std::pair<float, float>, 3> mixes = {
      {{classification_weight, localization_weight}, {1, 0}, {0, 1}}};
  const auto [classification, localization] =
      mixes.at(miner.Option("loss_type", {"BOTH", "CLASSIFICATION", "LOCALIZATION"}));
  constexpr Bounds kLimit = {0, kAnyInt.high};
  return HardExampleSettings{.num_hard_examples = miner.Int("num_hard_examples", kLimit),
                             .iou_threshold = miner.Float("iou_threshold", kFraction),
                             .classification_weight = classification,
                             .localization_weight = localization,
                             .max_negatives_per_positive = miner.Int("max_negatives_per_positive", kLimit),
                             .min_negatives_per_image = miner.Int("min_negatives_per_image", kLimit)};
}

}  // namespace boxwright::config
