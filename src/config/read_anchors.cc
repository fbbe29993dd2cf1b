#include "config/read_anchors.h"

namespace boxwright::config {
namespace {

constexpr Bounds kScale = {1e-4, 1e4};
constexpr Bounds kShapeCount = {1, 32};
constexpr Bounds kPixels = {1, 1 << 16};
constexpr Bounds kOffset = {-kPixels.high, kPixels.high};

// The lists height_KIND and width_KIND, with one value for each level, or with none.
std::vector<Size> ReadSizes(const Section& section, const std::string& kind, Bounds bounds, Bounds levels) {
  if (!section.Has("height_" + kind) && !section.Has("width_" + kind)) return {};
  const std::vector<int> heights = section.Ints("height_" + kind, bounds, levels);
  const std::vector<int> widths = section.Ints("width_" + kind, bounds, levels);
  std::vector<Size> sizes(heights.size());
  for (size_t i = 0; i < sizes.size(); ++i) sizes[i] = {heights[i], widths[i]};
  return sizes;
}

SsdAnchors ReadLayered(const Section& section) {
  SsdAnchors anchors;
  const int levels = section.Int("num_layers", {1, 16});
  const Bounds one_each = {static_cast<double>(levels), static_cast<double>(levels)};
  if (section.Has("scales")) {
    const std::vector<float> scales = section.Floats("scales", kScale, one_each);
    anchors.scales.assign(scales.begin(), scales.end());
  } else {
    const float lowest = section.Float("min_scale", kScale);
    anchors.scales = EvenScales(lowest, section.Float("max_scale", kScale), levels);
  }
  anchors.interpolated_scale_aspect_ratio =
      section.Float("interpolated_scale_aspect_ratio", {-kScale.high, kScale.high});
  const double fewest = anchors.interpolated_scale_aspect_ratio > 0 ? 0 : 1;
  anchors.aspect_ratios = section.Floats("aspect_ratios", kScale, {fewest, kShapeCount.high});
  anchors.reduce_boxes_in_lowest_layer = section.Bool("reduce_boxes_in_lowest_layer");
  anchors.base_height = section.Float("base_anchor_height", kScale);
  anchors.base_width = section.Float("base_anchor_width", kScale);
  anchors.strides = ReadSizes(section, "stride", kPixels, one_each);
  anchors.offsets = ReadSizes(section, "offset", kOffset, one_each);
  return anchors;
}

MultiscaleAnchors ReadMultiscale(const Section& section) {
  constexpr double kTopLevel = 12;
  const int min_level = section.Int("min_level", {0, kTopLevel});
  return {.min_level = min_level,
          .max_level = section.Int("max_level", {static_cast<double>(min_level), kTopLevel}),
          .anchor_scale = section.Float("anchor_scale", kScale),
          .aspect_ratios = section.Floats("aspect_ratios", kScale, kShapeCount),
          .scales_per_octave = section.Int("scales_per_octave", kShapeCount)};
}

}  // namespace

std::optional<AnchorSettings> ReadSsdAnchors(const Section& generator) {
  const std::string kind = generator.Choice({"ssd_anchor_generator", "multiscale_anchor_generator"});
  if (kind.empty()) return std::nullopt;
  if (kind == "ssd_anchor_generator") return ReadLayered(generator.Child(kind));
  return ReadMultiscale(generator.Child(kind));
}

GridAnchors ReadGridAnchors(const Section& generator) {
  const std::string kind = generator.Choice({"grid_anchor_generator"});
  if (kind.empty()) return {};
  const Section grid = generator.Child(kind);
  return {.scales = grid.Floats("scales", kScale, kShapeCount),
          .aspect_ratios = grid.Floats("aspect_ratios", kScale, kShapeCount),
          .base = {grid.Int("height", kPixels), grid.Int("width", kPixels)},
          .stride = {grid.Int("height_stride", kPixels), grid.Int("width_stride", kPixels)},
          .offset = {grid.Int("height_offset", kOffset), grid.Int("width_offset", kOffset)}};
}

MultiscaleAnchors ReadPyramidAnchors(const Section& generator) {
  const std::string kind = generator.Choice({"multiscale_anchor_generator"});
  if (kind.empty()) return {.aspect_ratios = {1}};
  const Section section = generator.Child(kind);
  if (section.Bool("normalize_coordinates"))
    section.Reject("normalize_coordinates", "is true, but Faster R-CNN's anchors are in pixels",
                   "Set it to false.");
  MultiscaleAnchors anchors = ReadMultiscale(section);
  anchors.in_pixels = true;
  return anchors;
}

BoxCoder ReadBoxCoder(const Section& section) {
  if (section.Has("keypoint_box_coder")) {
    section.Refuse("keypoint_box_coder", "",
                   "Boxwright predicts no keypoints. To train the boxes alone, use faster_rcnn_box_coder.");
    return {};
  }
  const std::string kind = section.Choice({"faster_rcnn_box_coder"});
  if (kind.empty()) return {};
  const Section coder = section.Child(kind);
  return {{coder.Float("y_scale", kScale), coder.Float("x_scale", kScale),
           coder.Float("height_scale", kScale), coder.Float("width_scale", kScale)}};
}

MatcherSettings ReadMatcher(const Section& section) {
  const std::string kind = section.Choice({"argmax_matcher"});
  if (kind.empty()) return {};
  const Section matcher = section.Child(kind);
  // Thresholds of 0 match every anchor.
  MatcherSettings settings = {0, 0, matcher.Bool("negatives_lower_than_unmatched"),
                              matcher.Bool("force_match_for_each_row")};
  if (!matcher.Bool("ignore_thresholds")) {
    settings.matched_threshold = matcher.Float("matched_threshold", kFraction);
    settings.unmatched_threshold = matcher.Float("unmatched_threshold", kFraction);
  }
  if (settings.unmatched_threshold > settings.matched_threshold) {
    matcher.Reject("unmatched_threshold", "is above matched_threshold",
                   "Lower it to matched_threshold or less.");
  } else if (!settings.negatives_lower_than_unmatched &&
             settings.unmatched_threshold == settings.matched_threshold) {
    matcher.Reject("negatives_lower_than_unmatched",
                   "is false and the thresholds are equal, so no anchor can be negative",
                   "Set it to true, or lower unmatched_threshold.");
  }
  return settings;
}

}  // namespace boxwright::config
