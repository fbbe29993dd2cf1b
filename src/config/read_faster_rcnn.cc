#include <fmt/format.h>

#include "config/read_anchors.h"
#include "config/read_model.h"
#include "config/read_model_parts.h"
#include "models/backbones/backbone.h"

namespace boxwright::config {
namespace {

constexpr std::string_view kAnchorField = "first_stage_anchor_generator";

AnchorSettings ReadOneMap(const Section& model, const Section& features, FasterRcnnSettings& settings) {
  const bool has_8 = settings.backbone.kind->has_stride_8;
  settings.stride = features.Int("first_stage_features_stride", kAnyInt);
  if (settings.stride != 16 && (settings.stride != 8 || !has_8))
    features.Reject("first_stage_features_stride", fmt::format("is {}", settings.stride),
                    has_8 ? "Use 8 or 16." : "Use 16.");
  if (settings.stride == 8 && settings.backbone.dialect == Dialect::kKeras) {
    features.Report(Severity::kWarning, "config-original-differs", "first_stage_features_stride",
                    "is 8, which is built here, but which the original cannot run on TensorFlow 2",
                    "To share checkpoints with the original, use 16.");
  }
  GridAnchors anchors = ReadGridAnchors(model.Child(kAnchorField));
  if (anchors.stride != Size{settings.stride, settings.stride}) {
    model.Report(
        Severity::kWarning, "config-anchor-stride", kAnchorField,
        fmt::format(
            "has strides of {} and {} and the features have {}, so the anchors do not lie on their cells",
            anchors.stride.height, anchors.stride.width, settings.stride),
        "Give height_stride, width_stride and first_stage_features_stride the same value.");
  }
  return anchors;
}

AnchorSettings ReadLevels(const Section& model, const Section& features, FasterRcnnSettings& settings) {
  const PyramidSettings& pyramid =
      settings.pyramid.emplace(features.Has("fpn") ? ReadPyramid(features.Child("fpn"))
                                                   : PyramidSettings{.min_level = 2, .max_level = 6});
  settings.neck_hyperparams = ReadHyperparams(features.Child("conv_hyperparams"));
  if (features.Bool("override_base_feature_extractor_hyperparams"))
    settings.backbone.hyperparams = settings.neck_hyperparams;
  MultiscaleAnchors anchors = ReadPyramidAnchors(model.Child(kAnchorField));
  if (anchors.in_pixels &&
      (anchors.min_level != pyramid.min_level || anchors.max_level != pyramid.max_level)) {
    model.Reject(kAnchorField,
                 fmt::format("has levels {} to {}, but the pyramid has {} to {}", anchors.min_level,
                             anchors.max_level, pyramid.min_level, pyramid.max_level),
                 "Give both the same min_level and max_level.");
  }
  return anchors;
}

ProposalSettings ReadProposals(const Section& model, AnchorSettings anchors) {
  return {.anchors = std::move(anchors),
          .clip_anchors_in_training = model.Bool("clip_anchors_to_image"),
          .hyperparams = ReadHyperparams(model.Child("first_stage_box_predictor_conv_hyperparams")),
          .kernel_size = model.Int("first_stage_box_predictor_kernel_size", kKernelSize),
          .dilation = model.Int("first_stage_atrous_rate", {1, 32}),
          .depth = model.Int("first_stage_box_predictor_depth", kChannels),
          .sampler = {model.Int("first_stage_minibatch_size", kBoxCount),
                      model.Float("first_stage_positive_balance_fraction", kFraction)},
          .nms_score_threshold = model.Float("first_stage_nms_score_threshold", {-kHuge, 1}),
          .nms_iou_threshold = model.Float("first_stage_nms_iou_threshold", kFraction),
          .max_proposals = model.Int("first_stage_max_proposals", kBoxCount),
          .localization_weight = model.Float("first_stage_localization_loss_weight", kNotNegative),
          .objectness_weight = model.Float("first_stage_objectness_loss_weight", kNotNegative)};
}

void ReadPredictor(const Section& section, BoxClassifierSettings& settings) {
  const std::string kind = section.Choice({"mask_rcnn_box_predictor"});
  if (kind.empty()) return;
  const Section predictor = section.Child(kind);
  settings.dropout_keep_probability = ReadDropout(predictor);
  settings.share_box_across_classes = predictor.Bool("share_box_across_classes");
  // Of these hyperparameters, the original heeds only batch norm.
  const Section dense = predictor.Peek("fc_hyperparams");
  for (const std::string_view name : {"batch_norm", "sync_batch_norm"}) {
    if (dense.Has(name)) dense.Refuse(name, "", "Remove it.");
  }
}

BoxClassifierSettings ReadClassifier(const Section& model, int max_proposals) {
  BoxClassifierSettings settings;
  settings.crop_size = model.Int("initial_crop_size", {1, 128});
  settings.pool_size = model.Int("maxpool_kernel_size", {1, static_cast<double>(settings.crop_size)});
  settings.pool_stride = model.Int("maxpool_stride", {1, 128});
  ReadPredictor(model.Child("second_stage_box_predictor"), settings);
  settings.sampler = {model.Int("second_stage_batch_size", kBoxCount),
                      model.Float("second_stage_balance_fraction", kFraction)};
  if (settings.sampler.count > max_proposals) {
    model.Reject("second_stage_batch_size",
                 fmt::format("is {}, but first_stage_max_proposals leaves only {} to sample from",
                             settings.sampler.count, max_proposals),
                 fmt::format("Set it to {} or less.", max_proposals));
  }
  settings.fill_sample = model.Bool("use_static_shapes");
  if (model.Has("second_stage_classification_loss"))
    settings.class_loss = ReadClassLoss(model.Child("second_stage_classification_loss"));
  settings.localization_weight = model.Float("second_stage_localization_loss_weight", kNotNegative);
  settings.classification_weight = model.Float("second_stage_classification_loss_weight", kNotNegative);
  settings.hard_examples =
      ReadHardExamples(model, settings.classification_weight, settings.localization_weight);
  settings.post_processing = ReadPostProcessing(model.Child("second_stage_post_processing"));
  return settings;
}

}  // namespace

FasterRcnnSettings ReadFasterRcnn(const Section& faster_rcnn, const Extractor& extractor) {
  FasterRcnnSettings settings;
  const Section features = faster_rcnn.Child("feature_extractor");
  settings.backbone = {.kind = extractor.backbone,
                       .dialect = extractor.dialect,
                       .train_batch_norm = features.Bool("batch_norm_trainable")};
  const auto read = extractor.neck == Extractor::Neck::kPyramid ? ReadLevels : ReadOneMap;
  settings.proposals = ReadProposals(faster_rcnn, read(faster_rcnn, features, settings));
  settings.classifier = ReadClassifier(faster_rcnn, settings.proposals.max_proposals);
  return settings;
}

}  // namespace boxwright::config
