#include "init/config_text.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>

namespace boxwright {
namespace {

using Values = std::map<std::string, std::string>;

constexpr std::string_view kJob =
    R"(# Written by boxwright init. Edit it freely, and have boxwright check look it over.

# $why_model
model {
$detector
}

train_config {
$start
  # $why_schedule
  # With --time, which boxwright.toml gives, the steps are fitted to the clock.
  batch_size: $batch
  num_steps: $steps
  optimizer {
    adam_optimizer { learning_rate { cosine_decay_learning_rate {
      learning_rate_base: $rate total_steps: $steps warmup_learning_rate: $first_rate warmup_steps: $warm_up
    } } }
    use_moving_average: false
  }
  gradient_clipping_by_norm: 10
  # $why_augmentation
$mirror  data_augmentation_options { random_crop_image {
    min_area: 0.35 min_aspect_ratio: $narrow min_object_covered: 0.5 max_aspect_ratio: $wide random_coef: 0.3
  } }
  data_augmentation_options { random_adjust_brightness { max_delta: 0.12 } }
  data_augmentation_options { random_adjust_contrast {} }
  data_augmentation_options { random_adjust_saturation {} }
}

train_input_reader {
  label_map_path: "$labels"
  tf_record_input_reader { input_path: "$train" }
  max_number_of_boxes: $boxes
}

eval_config { metrics_set: "coco_detection_metrics" }

eval_input_reader {
  label_map_path: "$labels"
  tf_record_input_reader { input_path: "$eval" }
  max_number_of_boxes: $boxes shuffle: false num_epochs: 1
}
)";

constexpr std::string_view kStart = R"(  # $why_weights
  fine_tune_checkpoint: "$weights"
  fine_tune_checkpoint_type: "classification"
  fine_tune_checkpoint_version: V2)";

constexpr std::string_view kSsd = R"(  ssd {
    num_classes: $classes
    # $why_size
    image_resizer { fixed_shape_resizer { height: $height width: $width } }
    # $why_anchors
    anchor_generator { $anchors }
    feature_extractor {
      type: "$extractor" use_depthwise: true$neck
      override_base_feature_extractor_hyperparams: true
$layers
    }
    box_predictor { $head
$layers
    } }
    box_coder { faster_rcnn_box_coder {} }
    matcher { argmax_matcher { force_match_for_each_row: true } }
    similarity_calculator { iou_similarity {} }
    loss {
      localization_loss { weighted_smooth_l1 {} }
      classification_loss { weighted_sigmoid_focal { gamma: 2 alpha: 0.25 } }
    }
    encode_background_as_zeros: true
    normalize_loc_loss_by_codesize: true
    post_processing {
      score_converter: SIGMOID
      $suppression
    }
  })";

constexpr std::string_view kLayers = R"(      conv_hyperparams {
        regularizer { l2_regularizer { weight: 4e-5 } } initializer { random_normal_initializer { stddev: 0.03 } }
        activation: RELU_6 batch_norm { decay: 0.9 scale: true }
      })";

constexpr std::string_view kSuppression = R"(batch_non_max_suppression {
        score_threshold: 0.001 iou_threshold: 0.5 max_detections_per_class: $boxes max_total_detections: $boxes
      })";

constexpr std::string_view kFasterRcnn = R"(  faster_rcnn {
    num_classes: $classes
    # $why_size
    image_resizer { fixed_shape_resizer { height: $height width: $width } }
    # $why_anchors
    first_stage_anchor_generator { grid_anchor_generator {
      $anchors
    } }
    clip_anchors_to_image: true
    feature_extractor { type: "$extractor" batch_norm_trainable: $afresh }
    first_stage_box_predictor_conv_hyperparams {
      regularizer { l2_regularizer { weight: 0 } } initializer { truncated_normal_initializer { stddev: 0.01 } }
    }
    first_stage_max_proposals: $proposals
    first_stage_localization_loss_weight: 2
    initial_crop_size: $crop maxpool_kernel_size: $pool maxpool_stride: $pool
    second_stage_batch_size: 16
    second_stage_box_predictor { mask_rcnn_box_predictor {
      share_box_across_classes: true
      fc_hyperparams {
        op: FC regularizer { l2_regularizer { weight: 0 } } initializer { truncated_normal_initializer { stddev: 0.01 } }
      }
    } }
    second_stage_localization_loss_weight: 2
    second_stage_post_processing {
      score_converter: SOFTMAX
      $suppression
    }
  })";

std::string Filled(std::string_view text, const Values& values) { return absl::StrReplaceAll(text, values); }
std::string Rounded(double number) { return fmt::format("{:.3g}", number); }

// Level L has cells of 2^L pixels, and anchors that are `scale` and 1.4 times `scale` cells wide.
Values PyramidValues(const Recipe& recipe) {
  constexpr double kLeastScale = 1.5, kGoodScale = 2.5, kMostScale = 4;
  const Recipe::Anchors& anchors = recipe.anchors;
  const int lowest = anchors.smallest >= kGoodScale * 16 ? 4 : 3;
  const double scale = std::clamp(anchors.smallest / (1 << lowest), kLeastScale, kMostScale);
  int highest = 5;
  // An anchor still matches a box that is a fifth larger.
  while (highest < 7 && 1.2 * std::numbers::sqrt2 * scale * (1 << highest) < anchors.largest) ++highest;
  const std::string levels = fmt::format("min_level: {} max_level: {}", lowest, highest);
  return {
      {"$anchors",
       fmt::format("multiscale_anchor_generator {{\n      {} anchor_scale: {} aspect_ratios: [{}]\n    }}",
                   levels, Rounded(scale), fmt::join(anchors.shapes, ", "))},
      {"$neck", fmt::format("\n      fpn {{ {} additional_layer_depth: 64 }}", levels)},
      {"$head",
       "weight_shared_convolutional_box_predictor {\n      depth: 64 kernel_size: 3 "
       "num_layers_before_predictor: 2 share_prediction_tower: true use_depthwise: true\n"
       "      class_prediction_bias_init: -4.6"}};
}

Values PlainSsdValues(const Recipe& recipe) {
  const double side = std::min(recipe.size.height, recipe.size.width);
  const double least = std::min(recipe.anchors.smallest / side, 0.5);
  return {{"$anchors",
           fmt::format("ssd_anchor_generator {{\n      min_scale: {} max_scale: {} aspect_ratios: [{}] "
                       "reduce_boxes_in_lowest_layer: false\n    }}",
                       Rounded(least), Rounded(std::max(recipe.anchors.largest / side, 2 * least)),
                       fmt::join(recipe.anchors.shapes, ", "))},
          {"$neck", ""},
          {"$head",
           "convolutional_box_predictor {\n      kernel_size: 1 use_dropout: false "
           "class_prediction_bias_init: -4.6"}};
}

Values FasterRcnnValues(const Recipe& recipe) {
  constexpr double kBase = 256, kStep = 1.7, kLeastSide = 16;
  constexpr int64_t kFewestProposals = 40, kMostProposals = 300;
  std::vector<std::string> scales;
  double side = std::max(recipe.anchors.smallest, kLeastSide);
  while (scales.empty() || side < recipe.anchors.largest * std::sqrt(kStep)) {
    scales.push_back(Rounded(side / kBase));
    side *= kStep;
  }
  const bool is_resnet = recipe.model.weights == kResNet;
  return {{"$anchors", fmt::format("scales: [{}] aspect_ratios: [{}]", fmt::join(scales, ", "),
                                   fmt::join(recipe.anchors.shapes, ", "))},
          {"$afresh", recipe.has_weights ? "false" : "true"},
          {"$proposals", std::to_string(std::clamp(4 * recipe.most_boxes, kFewestProposals, kMostProposals))},
          {"$crop", is_resnet ? "14" : "17"},
          {"$pool", is_resnet ? "2" : "1"}};
}

std::string DetectorText(const Recipe& recipe, Values values) {
  using Family = ModelChoice::Family;
  const Family family = recipe.model.family;
  values.merge(family == Family::kPyramid    ? PyramidValues(recipe)
               : family == Family::kPlainSsd ? PlainSsdValues(recipe)
                                             : FasterRcnnValues(recipe));
  values["$layers"] = kLayers;
  values["$suppression"] = Filled(kSuppression, values);
  return Filled(family == Family::kFasterRcnn ? kFasterRcnn : kSsd, values);
}

std::string StartText(const Recipe& recipe, const Values& values) {
  if (!recipe.has_weights) return Filled("  # Starting weights: $why_weights", values);
  const std::string_view frozen = recipe.model.early_layers;
  return Filled(kStart, values) + (frozen.empty() ? "" : fmt::format("\n  freeze_variables: \"{}\"", frozen));
}

}  // namespace

std::string ConfigText(const Recipe& recipe, int num_classes, const JobFiles& files) {
  constexpr int64_t kUsualBoxes = 100;
  constexpr double kStretch = 4. / 3;
  const double shape = static_cast<double>(recipe.size.width) / recipe.size.height;
  Values values = {
      {"$why_model", recipe.why.model},
      {"$why_weights", recipe.why.weights},
      {"$why_size", recipe.why.size},
      {"$why_anchors", recipe.why.anchors},
      {"$why_augmentation", recipe.why.augmentation},
      {"$why_schedule", recipe.why.schedule},
      {"$classes", std::to_string(num_classes)},
      {"$height", std::to_string(recipe.size.height)},
      {"$width", std::to_string(recipe.size.width)},
      {"$extractor", std::string(recipe.model.extractor)},
      {"$weights", std::string(recipe.model.weights)},
      {"$boxes", std::to_string(std::max(recipe.most_boxes, kUsualBoxes))},
      {"$batch", std::to_string(recipe.batch)},
      {"$steps", std::to_string(recipe.steps)},
      {"$warm_up", std::to_string(recipe.steps / 20)},
      {"$rate", fmt::format("{:.2g}", recipe.rate)},
      {"$first_rate", fmt::format("{:.2g}", recipe.rate / 10)},
      {"$mirror", recipe.mirrors ? "  data_augmentation_options { random_horizontal_flip {} }\n" : ""},
      {"$narrow", Rounded(shape / kStretch)},
      {"$wide", Rounded(shape * kStretch)},
      {"$labels", absl::Utf8SafeCEscape(files.label_map)},
      {"$train", absl::Utf8SafeCEscape(files.train)},
      {"$eval", absl::Utf8SafeCEscape(files.eval)}};
  values["$detector"] = DetectorText(recipe, values);
  values["$start"] = StartText(recipe, values);
  return Filled(kJob, values);
}

}  // namespace boxwright
