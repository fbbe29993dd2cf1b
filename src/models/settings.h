#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "detection/anchors.h"
#include "detection/box_coder.h"
#include "detection/centers.h"
#include "detection/hard_example_miner.h"
#include "detection/matcher.h"
#include "detection/nms.h"
#include "detection/sampler.h"
#include "graph/op_settings.h"
#include "graph/variable.h"
#include "imaging/pixel_scaling.h"
#include "imaging/resizer.h"

namespace boxwright {

struct BatchNormSettings {
  float decay = 0.999F;
  float epsilon = 0.001F;
  bool center = true;
  bool scale = false;
  bool unbiased = true;  // See op::BatchNorm.
};

// What a group of layers has in common.
struct Hyperparams {
  Initializer initializer;
  Penalty penalty;
  ActivationKind activation = ActivationKind::kRelu;
  std::optional<BatchNormSettings> batch_norm;
  bool force_use_bias = false;
};

struct Backbone;  // See models/backbones/backbone.h.

// Libraries differ in where a network of one name strides and pads, and in how it scales pixels.
// Weights work only in the dialect that they were trained in.
enum class Dialect {
  kKeras,  // The original on TensorFlow 2.
  kSlim,   // The original on TensorFlow 1.
  kTorch,  // torchvision, timm and most of transformers.
};

struct BackboneSettings {
  const Backbone* kind = nullptr;
  Dialect dialect = Dialect::kKeras;
  float depth_multiplier = 1;
  int min_depth = 0;
  bool explicit_padding = false;
  std::optional<Hyperparams> hyperparams;  // Replaces the backbone's own.
  bool drops_blocks = true;  // In training, if it is of a kind that does. Not for parity, whose draws differ.
  bool has_own_penalty = false;  // Only SSD counts it.
  bool train_batch_norm = true;  // False: the moving statistics serve in training too.
};

inline constexpr int kLastBackboneLevel = 5;  // Level L has a stride of 2^L.

// The backbone's last two maps, then maps of half the size each, up to `levels` in all.
struct ExtraMapsSettings {
  int levels = 6;
};

struct PyramidSettings {
  int min_level = 3;
  int max_level = 7;
  int depth = 256;
};

// EfficientDet's pyramid, which is gone down and up several times.
struct BiFpnSettings : PyramidSettings {
  int rounds = 3;
  std::optional<BlendKind> blend = BlendKind::kFastAttention;  // None: plain sums.
};

// What both of SSD's predictors have.
struct SsdHeadSettings {
  Hyperparams hyperparams;
  int layers_before_predictor = 0;
  int kernel_size = 1;
  bool use_depthwise = false;
  float dropout_keep_probability = 1;  // 1: no dropout.
  float class_bias = 0;
};

// convolutional_box_predictor: each level has its own weights.
struct SeparateHeads : SsdHeadSettings {
  int min_depth = 0;
  int max_depth = 0;
};

// weight_shared_convolutional_box_predictor.
struct SharedHeads : SsdHeadSettings {
  int depth = 0;
  bool share_tower = false;
  bool hyperparams_on_heads = false;
  bool hyperparams_on_pointwise = false;
};

struct PostProcessing {
  ScoreKind scores = ScoreKind::kIdentity;
  float logit_scale = 1;
  NmsSettings nms;
  bool has_background = true;  // The scores' first column is for it.
};

struct SsdSettings {
  BackboneSettings backbone;  // Its depth multiplier, padding and batch-norm mode serve the other layers too.
  int pad_to_multiple = 1;    // The backbone sees the image with zeros added; the anchors do not.
  std::variant<ExtraMapsSettings, PyramidSettings, BiFpnSettings> neck;
  Hyperparams neck_hyperparams;
  bool depthwise_neck = false;
  std::variant<SeparateHeads, SharedHeads> heads;
  AnchorSettings anchors;
  BoxCoder coder;
  MatcherSettings matcher;
  PostProcessing post_processing;

  ClassLossKind class_loss;
  float huber_delta = 1;
  float classification_weight = 1;
  float localization_weight = 1;
  float negative_class_weight = 1;
  bool encode_background_as_zeros = false;
  bool normalize_by_matches = true;
  bool normalize_localization_by_code_size = false;
  std::optional<HardExampleSettings> hard_examples;

  // The levels of either kind of pyramid.
  const PyramidSettings* pyramid() const {
    const PyramidSettings* plain = std::get_if<PyramidSettings>(&neck);
    return plain != nullptr ? plain : std::get_if<BiFpnSettings>(&neck);
  }
};

struct ProposalSettings {
  AnchorSettings anchors;                 // In pixels.
  bool clip_anchors_in_training = false;  // False: anchors that cross the image's edge are left out.
  Hyperparams hyperparams;
  int kernel_size = 3;
  int dilation = 1;
  int depth = 512;
  SamplerSettings sampler;
  float nms_score_threshold = 0;
  float nms_iou_threshold = 0.7F;
  int max_proposals = 300;
  float localization_weight = 1;
  float objectness_weight = 1;
};

struct BoxClassifierSettings {
  int crop_size = 14;
  int pool_size = 2;
  int pool_stride = 2;
  float dropout_keep_probability = 1;  // 1: no dropout.
  bool share_box_across_classes = false;
  SamplerSettings sampler = {64, 0.25F};
  // use_static_shapes: a sample that falls short is filled with copies of the first proposal.
  bool fill_sample = false;
  // Replaces the sampler: every proposal is classified, and the hardest count.
  std::optional<HardExampleSettings> hard_examples;
  ClassLossKind class_loss = SoftmaxLoss{};
  float localization_weight = 1;
  float classification_weight = 1;
  PostProcessing post_processing;
};

struct FasterRcnnSettings {
  BackboneSettings backbone;
  int stride = 16;  // Or 8.
  // With a pyramid the whole backbone runs on the image, and two dense layers take its place on the crops.
  std::optional<PyramidSettings> pyramid;
  Hyperparams neck_hyperparams;
  ProposalSettings proposals;
  BoxClassifierSettings classifier;
};

// The layers before a CenterNet head's last.
struct CenterHead {
  std::vector<int> channels = {256};
  std::vector<int> kernel_sizes = {3};
};

// How a CenterNet gets from its backbone's levels to a map at kCenterStride.
enum class CenterNeck { kNone, kTransposed, kPyramid, kThinPyramid, kThinSeparablePyramid };

struct CenterNetSettings {
  BackboneSettings backbone;
  CenterNeck neck = CenterNeck::kNone;
  // The config's, which come before the backbone's own scaling.
  bool reverses_channels = false;
  PixelScaling scaling;

  CenterHead heat_head, size_head, offset_head;
  bool separable_heads = false;
  float heat_bias = -2.19F;
  PeakSettings peaks;

  HeatSettings heat;
  float gamma = 2;
  float heat_weight = 1;
  float size_weight = 0.1F;
  float offset_weight = 1;
};

struct ModelSettings {
  int num_classes = 1;
  // Above 1, training takes objects with the same box for one object of several classes.
  int labels_per_box = 1;
  Resizer resizer;
  std::variant<SsdSettings, FasterRcnnSettings, CenterNetSettings> detector;

  BackboneSettings& backbone() {
    return std::visit([](auto& settings) -> BackboneSettings& { return settings.backbone; }, detector);
  }
  const BackboneSettings& backbone() const { return const_cast<ModelSettings*>(this)->backbone(); }
};

}  // namespace boxwright
