#pragma once

#include <optional>
#include <string>
#include <vector>

#include "models/layers.h"

namespace boxwright {

// What a detector wants of a whole backbone.
enum class Use {
  kExtraMaps,    // The last two maps.
  kPyramid,      // Levels 2 to 5, as are the others.
  kThinPyramid,  // For separable convolutions, under which the original narrows a MobileNet's last layers.
  kCenters,      // For CenterNet.
};

struct BackboneMaps {
  std::vector<Value> maps;
  std::optional<Value> end;  // Of later layers, which nothing reads but the original's checkpoints hold.
};

// A network that detectors are built on, written once for all its dialects. See docs/adding-a-backbone.md.
// The settings that its functions get always have their hyperparameters set.
struct Backbone {
  const char* scope = "";  // In TensorFlow 1 checkpoints.
  int depth = 0;           // Which of its family it is, in the family's own terms.
  Hyperparams hyperparams;
  PixelScaling scaling;  // What its weights expect.
  bool reads_bgr = false;

  // Those that it has.
  BackboneMaps (*whole)(const Layers&, Value image, const BackboneSettings&, Use) = nullptr;
  Value (*first_stage)(const Layers&, Value image, const BackboneSettings&, int stride) = nullptr;
  Value (*second_stage)(const Layers&, Value crops, const BackboneSettings&) = nullptr;

  // What the original builds its names and paths from.
  const char* last_layer = "";
  const char* extra_maps = "feature_map_generator";
  const char* coarse_level = "block";  // Followed by a number, which is this for level 6:
  int coarse_number = 5;
  const char* used_model = nullptr;  // The Keras model of the layers that are used, if they are not all.

  bool is_in_tf2 = true;
  bool has_stride_8 = true;
  bool has_widths = true;    // depth_multiplier applies.
  bool has_padding = false;  // use_explicit_padding and use_depthwise apply.
  bool refuses_explicit_padding = false;
  int side_multiple = 32;  // Of the images that a CenterNet on it can take.
};

inline constexpr PixelScaling kPlusMinusOne = {{2 / 255.F, 2 / 255.F, 2 / 255.F}, {-1, -1, -1}};
inline constexpr PixelScaling kImageNetScaling = {
    {1 / (255 * 0.229F), 1 / (255 * 0.224F), 1 / (255 * 0.225F)},
    {-0.485F / 0.229F, -0.456F / 0.224F, -0.406F / 0.225F}};

// In the settings' dialect.
PixelScaling ScalingOf(const BackboneSettings& settings);

// `path` is that of its Keras model, within `owner`.
std::vector<Value> AddBackbone(Network& network, Value image, const BackboneSettings& settings, Use use,
                               const std::string& owner, const std::string& path);

// The two halves of a Faster R-CNN's backbone.
Value AddProposalFeatures(Network& network, const BackboneSettings& settings, int stride);
Value AddClassifierFeatures(Network& network, Value crops, const BackboneSettings& settings);

}  // namespace boxwright
