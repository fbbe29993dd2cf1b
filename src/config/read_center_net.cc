#include "config/read_model.h"
#include "config/read_model_parts.h"
#include "models/backbones/backbone.h"

namespace boxwright::config {
namespace {

void ReadFeatures(const Section& features, const Extractor& extractor, CenterNetSettings& settings) {
  settings.backbone.kind = extractor.backbone;
  settings.neck = extractor.center_neck;
  settings.reverses_channels = features.Bool("bgr_ordering");
  const auto three = [&](std::string_view name, Bounds bounds, float usual) {
    return features.Has(name) ? features.Floats(name, bounds, {3, 3}) : std::vector(3, usual);
  };
  const std::vector<float> means = three("channel_means", kAnyNumber, 0);
  const std::vector<float> deviations = three("channel_stds", kPositive, 1);
  for (int c = 0; c < 3; ++c) {
    settings.scaling.scale.at(c) = 1 / deviations[c];
    settings.scaling.offset.at(c) = -means[c] / deviations[c];
  }
  if (!extractor.backbone->has_widths) return;

  settings.backbone.depth_multiplier = features.Float("depth_multiplier", {0.01, 8});
  constexpr std::string_view kSeparable = "use_separable_conv";
  if (settings.neck == CenterNeck::kThinSeparablePyramid && !features.Has(kSeparable)) {
    features.Report(Severity::kWarning, "config-original-differs", "type",
                    "is built with separable convolutions, as the zoo's checkpoint has them, but later "
                    "releases of the original build plain ones",
                    "Add use_separable_conv: true, so that all agree.");
  }
  if (features.Bool(kSeparable)) settings.neck = CenterNeck::kThinSeparablePyramid;
}

CenterHead ReadHead(const Section& owner, std::string_view name) {
  if (!owner.Has(name)) return {};
  const Section head = owner.Child(name);
  const std::vector<int> channels = head.Ints("num_filters", kChannels, {0, 32});
  const auto count = static_cast<double>(channels.size());
  return {channels, head.Ints("kernel_sizes", kKernelSize, {count, count})};
}

void ReadCenters(const Section& centers, CenterNetSettings& settings) {
  settings.heat_head = ReadHead(centers, "center_head_params");
  settings.heat_bias = centers.Float("heatmap_bias_init", kAnyNumber);
  settings.heat_weight = centers.Float("object_center_loss_weight", kNotNegative);
  settings.heat.min_overlap = centers.Float("min_box_overlap_iou", kFraction);
  settings.peaks = {std::max(centers.Int("peak_max_pool_kernel_size", {0, kKernelSize.high}), 1),
                    centers.Int("max_box_predictions", kBoxCount)};
  const Section loss = centers.Child("classification_loss");
  const std::string kind = loss.Choice({"penalty_reduced_logistic_focal_loss"});
  if (kind.empty()) return;
  settings.gamma = loss.Child(kind).Float("alpha", {0, 100});
  settings.heat.beta = loss.Child(kind).Float("beta", {0, 100});
}

void ReadBoxes(const Section& task, CenterNetSettings& settings) {
  settings.size_head = ReadHead(task, "scale_head_params");
  settings.offset_head = ReadHead(task, "offset_head_params");
  const float weight = task.Float("task_loss_weight", kNotNegative);
  settings.size_weight = weight * task.Float("scale_loss_weight", kNotNegative);
  settings.offset_weight = weight * task.Float("offset_loss_weight", kNotNegative);
  const Section loss = task.Child("localization_loss");
  if (const std::string kind = loss.Choice({"l1_localization_loss"}); !kind.empty()) loss.Child(kind);
}

}  // namespace

CenterNetSettings ReadCenterNet(const Section& center_net, const Extractor& extractor,
                                const Resizer& resizer) {
  CenterNetSettings settings;
  ReadFeatures(center_net.Child("feature_extractor"), extractor, settings);
  RequireHalving(center_net, resizer, {"this CenterNet", extractor.backbone->side_multiple});
  settings.separable_heads = center_net.Bool("use_depthwise");
  ReadCenters(center_net.Child("object_center_params"), settings);
  constexpr std::string_view kTask = "object_detection_task";
  if (center_net.Has(kTask)) {
    ReadBoxes(center_net.Child(kTask), settings);
  } else {
    center_net.Report(Severity::kError, "config-missing", kTask, "is missing, so the model has no boxes",
                      "Add object_detection_task { localization_loss { l1_localization_loss {} } }.");
  }
  return settings;
}

}  // namespace boxwright::config
