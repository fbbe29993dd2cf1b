#pragma once

#include <span>
#include <variant>
#include <vector>

#include "detection/box.h"

namespace boxwright {

// One scale for each feature map. The anchors are relative.
struct SsdAnchors {
  // One for each level, as a fraction of the image's shorter side.
  std::vector<double> scales;
  std::vector<float> aspect_ratios;
  // Above 0, each cell gains an anchor of this ratio, with a scale between its level's and the next.
  float interpolated_scale_aspect_ratio = 1;
  bool reduce_boxes_in_lowest_layer = true;
  float base_height = 1;
  float base_width = 1;
  // In pixels, one for each level. Empty: cells divide the image evenly, with anchors at their centres.
  std::vector<Size> strides;
  std::vector<Size> offsets;
};

// `levels` scales, evenly spaced from `lowest` to `highest`.
std::vector<double> EvenScales(double lowest, double highest, int levels);

// For a feature pyramid, whose level L has stride 2^L.
struct MultiscaleAnchors {
  int min_level = 3;
  int max_level = 7;
  float anchor_scale = 4;
  std::vector<float> aspect_ratios;
  int scales_per_octave = 2;
  bool in_pixels =
      false;  // As Faster R-CNN has them. They are then centred on their cells at any image size.
};

// For a Faster R-CNN with one feature map. The settings and the anchors are in pixels.
struct GridAnchors {
  std::vector<float> scales;
  std::vector<float> aspect_ratios;
  Size base = {256, 256};
  Size stride = {16, 16};
  Size offset = {0, 0};
};

using AnchorSettings = std::variant<SsdAnchors, MultiscaleAnchors, GridAnchors>;

// One entry for each level.
std::vector<int> AnchorsPerCell(const AnchorSettings& settings);

// In the order level, row, column, shape. `maps` has one entry for each level. Nothing is clipped.
std::vector<Box> GenerateAnchors(const AnchorSettings& settings, std::span<const Size> maps, Size image);

}  // namespace boxwright
