#include "data/augmentation.h"

#include <fmt/format.h>

#include "imaging/codec.h"

namespace boxwright {
namespace {

// These limits keep sizes within an int and the work on a photo bounded.
constexpr float kMaxFactor = 100;
constexpr float kMinRatio = 1e-3F;
constexpr float kMaxRatio = 1e3F;
constexpr int kMaxCount = 1000;

// Keeps the first fault that it finds.
class Checker {
 public:
  const std::string& fault() const { return fault_; }

  void operator()(const RandomHorizontalFlip& step) { Share("probability", step.probability); }
  void operator()(const RandomVerticalFlip& step) { Share("probability", step.probability); }
  void operator()(const RandomRotation90& step) { Share("probability", step.probability); }
  void operator()(const RandomRgbToGray& step) { Share("probability", step.probability); }

  void operator()(const RandomCropImage& step) {
    Share("min_object_covered", step.min_object_covered);
    Within("min_aspect_ratio", step.min_aspect_ratio, kMinRatio, kMaxRatio);
    Within("max_aspect_ratio", step.max_aspect_ratio, kMinRatio, kMaxRatio);
    Within("min_area", step.min_area, 1e-6F, 1.F);
    Within("max_area", step.max_area, step.min_area, 1.F);
    Share("overlap_thresh", step.overlap_thresh);
    Share("random_coef", step.random_coef);
  }

  void operator()(const SsdRandomCrop& step) {
    for (const RandomCropImage& operation : step.operations) (*this)(operation);
  }

  void operator()(const SsdRandomCropFixedAspectRatio& step) {
    Within("aspect_ratio", step.aspect_ratio, kMinRatio, kMaxRatio);
    for (RandomCropImage operation : step.operations) {
      operation.min_aspect_ratio = operation.max_aspect_ratio = step.aspect_ratio;
      (*this)(operation);
    }
  }

  void operator()(const RandomCropToAspectRatio& step) {
    Within("aspect_ratio", step.aspect_ratio, kMinRatio, kMaxRatio);
    Share("overlap_thresh", step.overlap_thresh);
  }

  void operator()(const RandomPadImage& step) {
    Length("min_image_height", step.min_size.value_or(Size{}).height);
    Length("min_image_width", step.min_size.value_or(Size{}).width);
    Length("max_image_height", step.max_size.value_or(Size{}).height);
    Length("max_image_width", step.max_size.value_or(Size{}).width);
    PadColour(step.pad_color);
  }

  void operator()(const RandomAbsolutePadImage& step) {
    Length("max_height_padding", step.max_height_padding);
    Length("max_width_padding", step.max_width_padding);
    PadColour(step.pad_color);
  }

  void operator()(const RandomCropPadImage& step) {
    (*this)(step.crop);
    for (const float ratio : step.min_padded_size_ratio) Factor("min_padded_size_ratio", ratio);
    for (const float ratio : step.max_padded_size_ratio) Factor("max_padded_size_ratio", ratio);
    PadColour(step.pad_color);
  }

  void operator()(const RandomSquareCropByScale& step) {
    Length("max_border", step.max_border);
    Scale("scale_min", step.scale_min);
    Scale("scale_max", step.scale_max);
    Within("num_scales", step.num_scales, 1, INT32_MAX);
  }

  void operator()(const RandomScaleCropAndPadToSquare& step) {
    Within("output_size", step.output_size, 1, kMaxImageSide);
    Scale("scale_min", step.scale_min);
    Scale("scale_max", step.scale_max);
  }

  void operator()(const RandomImageScale& step) {
    Scale("min_scale_ratio", step.min_scale_ratio);
    Scale("max_scale_ratio", step.max_scale_ratio);
  }

  // A greater ratio could turn a box inside out, unless the box only grows.
  void operator()(const RandomJitterBoxes& step) {
    using enum RandomJitterBoxes::Mode;
    const auto mode = step.jitter_mode;
    const bool grows = mode == kExpand || mode == kExpandSymmetric || mode == kExpandSymmetricXy;
    Within("ratio", step.ratio, 0.F, grows ? kMaxFactor : 1.F);
  }

  void operator()(const RandomAdjustBrightness& step) { Within("max_delta", step.max_delta, 0.F, 255.F); }
  void operator()(const RandomAdjustHue& step) { Within("max_delta", step.max_delta, 0.F, 360.F); }

  void operator()(const RandomAdjustContrast& step) {
    Factor("min_delta", step.min_delta);
    Factor("max_delta", step.max_delta);
  }

  void operator()(const RandomAdjustSaturation& step) {
    Factor("min_delta", step.min_delta);
    Factor("max_delta", step.max_delta);
  }

  void operator()(const RandomDistortColor& step) { Within("color_ordering", step.color_ordering, 0, 1); }

  void operator()(const RandomBlackPatches& step) {
    Within("max_black_patches", step.max_black_patches, 0, kMaxCount);
    Share("probability", step.probability);
    Share("size_to_image_ratio", step.size_to_image_ratio);
  }

  void operator()(const RandomPatchGaussian& step) {
    Share("random_coef", step.random_coef);
    Within("min_patch_size", step.min_patch_size, 1, kMaxImageSide);
    Within("max_patch_size", step.max_patch_size, step.min_patch_size, kMaxImageSide);
    Factor("min_gaussian_stddev", step.min_gaussian_stddev);
    Factor("max_gaussian_stddev", step.max_gaussian_stddev);
  }

 private:
  template <typename Number>
  void Within(std::string_view name, Number value, Number low, Number high) {
    if (!fault_.empty() || (value >= low && value <= high)) return;
    fault_ = fmt::format("{} is {}, but must be from {} to {}", name, value, low, high);
  }

  void Share(std::string_view name, float value) { Within(name, value, 0.F, 1.F); }
  void Factor(std::string_view name, float value) { Within(name, value, 0.F, kMaxFactor); }
  void Scale(std::string_view name, float value) { Within(name, value, kMinRatio, kMaxFactor); }
  void Length(std::string_view name, int value) { Within(name, value, 0, kMaxImageSide); }
  void PadColour(const std::optional<Colour>& colour) {
    for (const float level : colour.value_or(Colour{})) Within("pad_color", level, 0.F, 255.F);
  }

  std::string fault_;
};

}  // namespace

std::string FindFault(const Augmentation& step) {
  Checker checker;
  std::visit(checker, step);
  return checker.fault();
}

}  // namespace boxwright
