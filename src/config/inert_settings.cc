#include "config/inert_settings.h"

#include <string>

namespace boxwright::config {
namespace {

constexpr InertSetting kInertSettings[] = {
    {"InputReader.shuffle_buffer_size InputReader.filenames_shuffle_buffer_size InputReader.num_readers "
     "InputReader.num_parallel_batches InputReader.num_prefetch_batches InputReader.queue_capacity "
     "InputReader.min_after_dequeue InputReader.read_block_length InputReader.prefetch_size "
     "InputReader.num_parallel_map_calls TrainConfig.batch_queue_capacity "
     "TrainConfig.num_batch_queue_threads TrainConfig.prefetch_queue_capacity",
     "they size the original's buffers and queues", "", true},
    {"InputReader.drop_remainder EvalConfig.batch_size", "they shape the original's batches"},
    {"TrainConfig.sync_replicas TrainConfig.replicas_to_aggregate TrainConfig.startup_delay_steps "
     "TrainConfig.summarize_gradients Ssd.inplace_batchnorm_update FasterRcnn.inplace_batchnorm_update "
     "Hyperparams.op Hyperparams.regularize_depthwise MaskRCNNBoxPredictor.fc_hyperparams "
     "WeightedSmoothL1LocalizationLoss.anchorwise_output WeightedSigmoidClassificationLoss.anchorwise_output "
     "SigmoidFocalClassificationLoss.anchorwise_output WeightedSoftmaxClassificationLoss.anchorwise_output "
     "CenterNetFeatureExtractor.use_depthwise InputReader.use_display_name EvalConfig.num_examples "
     "EvalConfig.max_evals EvalConfig.save_graph "
     "EvalConfig.eval_master EvalConfig.visualize_groundtruth_boxes",
     "the original ignores them on TensorFlow 2"},
    {"ArgMaxMatcher.use_matmul_gather FasterRcnn.use_matmul_gather_in_matcher "
     "FasterRcnn.use_matmul_crop_and_resize FasterRcnn.use_static_balanced_label_sampler "
     "FasterRcnn.use_static_shapes_for_eval FasterRcnn.use_partitioned_nms_in_first_stage "
     "BatchNonMaxSuppression.use_static_shapes BatchNonMaxSuppression.use_partitioned_nms "
     "BatchNonMaxSuppression.use_hard_nms BatchNonMaxSuppression.use_cpu_nms "
     "TrainConfig.unpad_groundtruth_tensors TrainConfig.run_fine_tune_checkpoint_dummy_computation "
     "CenterNet.compute_heatmap_sparse TrainConfig.retain_original_images EvalConfig.retain_original_images "
     "InputReader.include_source_id",
     "they choose how TensorFlow reaches a result"},
    {"TrainConfig.fine_tune_checkpoint_version", "the checkpoint itself says which it is"},
    {"EvalConfig.include_metrics_per_category EvalConfig.all_metrics_per_category",
     "each class is always scored"},
    {"ConvolutionalBoxPredictor.dropout_keep_probability "
     "WeightSharedConvolutionalBoxPredictor.dropout_keep_probability "
     "MaskRCNNBoxPredictor.dropout_keep_probability Optimizer.moving_average_decay "
     "SsdAnchorGenerator.min_scale SsdAnchorGenerator.max_scale SsdFeatureExtractor.num_layers "
     "ArgMaxMatcher.matched_threshold ArgMaxMatcher.unmatched_threshold "
     "TrainConfig.fine_tune_checkpoint_type TrainConfig.from_detection_checkpoint "
     "KeepAspectRatioResizer.per_channel_pad_value InputReader.name "
     "EvalConfig.image_classes_field_map_empty_to_ones",
     "another setting leaves them unused"},
    {"MaskRCNNBoxPredictor.conv_hyperparams MaskRCNNBoxPredictor.mask_height MaskRCNNBoxPredictor.mask_width "
     "MaskRCNNBoxPredictor.mask_prediction_conv_depth MaskRCNNBoxPredictor.mask_prediction_num_conv_layers "
     "FasterRcnn.second_stage_mask_prediction_loss_weight FasterRcnn.resize_masks InputReader.mask_type "
     "RandomHorizontalFlip.keypoint_flip_permutation RandomVerticalFlip.keypoint_flip_permutation "
     "RandomRotation90.keypoint_rot_permutation MaskRCNNBoxPredictor.masks_are_class_agnostic "
     "MaskRCNNBoxPredictor.convolve_then_upsample_masks InputReader.load_instance_masks "
     "InputReader.num_keypoints "
     "InputReader.keypoint_type_weight InputReader.load_dense_pose InputReader.load_keypoint_depth_features "
     "InputReader.use_keypoint_label_map CenterNet.keypoint_label_map_path EvalConfig.keypoint_edge "
     "EvalConfig.eval_instance_masks",
     "they concern masks and keypoints, which the model does not predict"},

    {"TrainEvalPipelineConfig.graph_rewriter",
     "training is not quantisation-aware, as in the original on TensorFlow 2", "Remove it."},
    {"TrainConfig.use_bfloat16", "it is for TPUs", "Remove it. For bf16 on a CPU, give --precision bf16."},
    {"TrainConfig.max_number_of_boxes", "the limit that counts is that of the input reader",
     "Set max_number_of_boxes in train_input_reader."},
    {"TrainConfig.load_all_detection_checkpoint_vars", "fine_tune_checkpoint_type alone says what is loaded",
     "To load the heads too, set fine_tune_checkpoint_type: \"full\"."},
    {"TrainConfig.bias_grad_multiplier", "biases learn at the usual rate, as in the original on TensorFlow 2",
     "Remove it."},
    {"TrainConfig.keep_checkpoint_every_n_hours", "only the newest checkpoints are kept",
     "Copy those that you want to keep."},
    {"BatchNorm.train", "batch norm is trained, as in the original on TensorFlow 2",
     "To freeze it, set freeze_batchnorm: true in the ssd block."},
    {"ConvolutionalBoxPredictor.apply_sigmoid_to_scores",
     "the heads give logits, as in the original on TensorFlow 2",
     "Set score_converter: SIGMOID in post_processing."},
    {"InputReader.num_epochs", "training runs for num_steps, and an evaluation reads each photo once",
     "Remove it."},
    {"EvalConfig.visualization_export_dir EvalConfig.export_path "
     "EvalConfig.keep_image_id_for_visualization_export "
     "EvalConfig.skip_scores EvalConfig.skip_labels EvalConfig.groundtruth_box_visualization_color",
     "an evaluation writes only its usual events, as in the original on TensorFlow 2",
     "For pictures and JSON, use boxwright detect."},
};

constexpr std::string_view kOtherTasks =
    "MaskRCNNBoxPredictor.predict_instance_masks MaskRCNNBoxPredictor.predict_keypoints Ssd.mask_head_config "
    "CenterNet.keypoint_estimation_task CenterNet.mask_estimation_task CenterNet.densepose_estimation_task "
    "CenterNet.deepmac_mask_estimation CenterNet.ObjectCenterParams.keypoint_weights_for_center "
    "EvalConfig.parameterized_metric";

bool Lists(std::string_view fields, std::string_view field) {
  const auto spaced = [](std::string_view text) { return " " + std::string(text) + " "; };
  return spaced(fields).contains(spaced(field));
}

}  // namespace

bool AsksForOtherTask(std::string_view field, std::string_view value) {
  return Lists(kOtherTasks, field) || (field == "FasterRcnn.number_of_stages" && value == "3");
}

std::span<const InertSetting> InertSettings() { return kInertSettings; }

const InertSetting* FindInertSetting(std::string_view field) {
  for (const InertSetting& setting : kInertSettings) {
    if (Lists(setting.fields, field)) return &setting;
  }
  return nullptr;
}

}  // namespace boxwright::config
