#include <fmt/format.h>

#include "config/read_anchors.h"
#include "config/read_model.h"
#include "config/read_model_parts.h"

namespace boxwright::config {
namespace {

ProposalSettings ReadProposals(const Section& model) {
  return {.anchors = ReadGridAnchors(model.Child("first_stage_anchor_generator")),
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
  settings.stride = features.Int("first_stage_features_stride", kAnyInt);
  if (settings.stride != 8 && settings.stride != 16) {
    features.Reject("first_stage_features_stride", fmt::format("is {}", settings.stride), "Use 8 or 16.");
  }
  if (settings.stride == 8 && extractor.dialect == Dialect::kKeras) {
    features.Report(Severity::kWarning, "config-original-differs", "first_stage_features_stride",
                    "is 8, which is built here, but which the original cannot run on TensorFlow 2",
                    "To share checkpoints with the original, use 16.");
  }
  settings.proposals = ReadProposals(faster_rcnn);
  if (const Size stride = settings.proposals.anchors.stride;
      stride != Size{settings.stride, settings.stride}) {
    faster_rcnn.Report(
        Severity::kWarning, "config-anchor-stride", "first_stage_anchor_generator",
        fmt::format(
            "has strides of {} and {} and the features have {}, so the anchors do not lie on their cells",
            stride.height, stride.width, settings.stride),
        "Give height_stride, width_stride and first_stage_features_stride the same value.");
  }
  settings.classifier = ReadClassifier(faster_rcnn, settings.proposals.max_proposals);
  return settings;
}

}  // namespace boxwright::config
