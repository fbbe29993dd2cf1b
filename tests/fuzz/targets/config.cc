#include <filesystem>

#include "config/job.h"
#include "fuzz/target.h"
#include "storage/system/scratch_file.h"

// The input is a config and, if it has a second part, an override.

namespace boxwright::fuzz {
namespace {

constexpr const char* kSsd = R"(model { ssd {
  num_classes: 2
  image_resizer { fixed_shape_resizer { height: 128 width: 128 } }
  feature_extractor { type: "ssd_mobilenet_v2_fpn_keras" fpn { min_level: 3 max_level: 7 }
    conv_hyperparams { regularizer { l2_regularizer { weight: 4e-5 } } batch_norm { decay: 0.9 } } }
  box_coder { faster_rcnn_box_coder {} } matcher { argmax_matcher {} } similarity_calculator { iou_similarity {} }
  box_predictor { weight_shared_convolutional_box_predictor { depth: 8 } }
  anchor_generator { multiscale_anchor_generator { aspect_ratios: [1, 2] } }
  loss { localization_loss { weighted_smooth_l1 {} } classification_loss { weighted_sigmoid_focal {} } }
} }
)";

constexpr const char* kFasterRcnn = R"(model { faster_rcnn {
  num_classes: 2
  image_resizer { keep_aspect_ratio_resizer { min_dimension: 96 max_dimension: 128 pad_to_max_dimension: true } }
  feature_extractor { type: 'faster_rcnn_resnet50_keras' }
  first_stage_anchor_generator { grid_anchor_generator { scales: [0.5, 1] aspect_ratios: 1 } }
  initial_crop_size: 14 maxpool_kernel_size: 2 maxpool_stride: 2
  second_stage_box_predictor { mask_rcnn_box_predictor { fc_hyperparams { op: FC } } }
  second_stage_post_processing { score_converter: SOFTMAX }
} }
)";

constexpr const char* kRun = R"(train_config {
  num_steps: 100 batch_size: 2  # A comment.
  data_augmentation_options { random_horizontal_flip {} } data_augmentation_options { ssd_random_crop {} }
  optimizer { momentum_optimizer { learning_rate { cosine_decay_learning_rate { total_steps: 100 warmup_steps: 9 } } } }
}
train_input_reader { label_map_path: "labels.pbtxt" tf_record_input_reader { input_path: "train-*" } }
eval_config { metrics_set: "coco_detection_metrics" }
eval_input_reader { label_map_path: "labels.pbtxt" tf_record_input_reader { input_path: "train-0" } }
)";

// Keeps the paths of a config within the scratch and working folders: each of these can be read as a slash.
// The label map's target covers escapes and comments.
bool CouldNameOtherFiles(std::string_view input) {
  return input.find_first_of("/\\\a\b\f\t\v") != std::string_view::npos;
}

}  // namespace

std::vector<std::string> Seeds() {
  return {std::string(kSsd) + kRun, std::string(kFasterRcnn) + kRun,
          Joined({std::string(kSsd) + kRun,
                  "train_config { fine_tune_checkpoint: 'c' fine_tune_checkpoint_type: "
                  "'detection' fine_tune_checkpoint_version: V2 }"})};
}

void Run(std::string_view input) {
  if (CouldNameOtherFiles(input)) return;
  ScratchFile("labels.pbtxt", "item { id: 1 name: 'cat' } item { id: 2 name: 'dog' }");
  ScratchFile("train-0", "");
  ScratchFile("c.index", "");
  std::vector<std::string> parts = Parts(input);
  parts.resize(2);
  const std::filesystem::path path = ScratchFile("job.config", parts[0]);
  const auto purpose = static_cast<Purpose>(input.size() % 5);
  const std::string resolved = LoadJob(path, parts[1], purpose).resolved_text;
  Require(IsAccepted([&] { LoadJob(ScratchFile("job.config", resolved), "", purpose); }),
          "the config that a run saves can be loaded");
}

}  // namespace boxwright::fuzz
