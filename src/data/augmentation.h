#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "imaging/image.h"

namespace boxwright {

// The steps of data_augmentation_options. Names and defaults are those of pipeline.config.

struct RandomHorizontalFlip {
  float probability = 0.5F;
};

struct RandomVerticalFlip {
  float probability = 0.5F;
};

// A quarter turn anticlockwise.
struct RandomRotation90 {
  float probability = 0.5F;
};

struct RandomCropImage {
  float min_object_covered = 1;
  float min_aspect_ratio = 0.75F;
  float max_aspect_ratio = 1.33F;
  float min_area = 0.1F;
  float max_area = 1;
  float overlap_thresh = 0.3F;
  bool clip_boxes = true;
  float random_coef = 0;  // The chance of leaving the photo as it is.
};

struct SsdRandomCrop {
  std::vector<RandomCropImage> operations;  // One is drawn. Empty means the SSD paper's seven.
};

struct SsdRandomCropFixedAspectRatio {
  std::vector<RandomCropImage> operations;  // As above; `aspect_ratio` replaces their own ratios.
  float aspect_ratio = 1;
};

struct RandomCropToAspectRatio {
  float aspect_ratio = 1;
  float overlap_thresh = 0.3F;
  bool clip_boxes = true;
};

// In the three steps that pad, no `pad_color` means the photo's mean colour.
struct RandomPadImage {
  std::optional<Size> min_size;  // None: the photo's size.
  std::optional<Size> max_size;  // None: twice the photo's size.
  std::optional<Colour> pad_color;
};

struct RandomAbsolutePadImage {
  int max_height_padding = 0;
  int max_width_padding = 0;
  std::optional<Colour> pad_color;
};

struct RandomCropPadImage {
  RandomCropImage crop;
  std::array<float, 2> min_padded_size_ratio = {1, 1};  // Height and width, of the uncropped photo.
  std::array<float, 2> max_padded_size_ratio = {2, 2};
  std::optional<Colour> pad_color;
};

struct RandomSquareCropByScale {
  int max_border = 128;
  float scale_min = 0.6F;
  float scale_max = 1.3F;
  int num_scales = 8;
};

struct RandomScaleCropAndPadToSquare {
  int output_size = 512;
  float scale_min = 0.1F;
  float scale_max = 2;
};

struct RandomImageScale {
  float min_scale_ratio = 0.5F;
  float max_scale_ratio = 2;
};

struct RandomJitterBoxes {
  enum class Mode : uint8_t {
    kDefault,
    kExpand,
    kShrink,
    kExpandSymmetric,
    kShrinkSymmetric,
    kExpandSymmetricXy,
    kShrinkSymmetricXy,
  };

  float ratio = 0.05F;
  Mode jitter_mode = Mode::kDefault;
};

struct RandomRgbToGray {
  float probability = 0.1F;
};

struct RandomAdjustBrightness {
  float max_delta = 0.2F;
};

struct RandomAdjustContrast {
  float min_delta = 0.8F;
  float max_delta = 1.25F;
};

struct RandomAdjustHue {
  float max_delta = 0.02F;
};

struct RandomAdjustSaturation {
  float min_delta = 0.8F;
  float max_delta = 1.25F;
};

struct RandomDistortColor {
  int color_ordering = 0;
};

struct RandomBlackPatches {
  int max_black_patches = 10;
  float probability = 0.5F;
  float size_to_image_ratio = 0.1F;
};

struct RandomPatchGaussian {
  float random_coef = 0;  // The chance of leaving the photo as it is.
  int min_patch_size = 1;
  int max_patch_size = 250;
  float min_gaussian_stddev = 0;
  float max_gaussian_stddev = 1;
};

using Augmentation =
    std::variant<RandomHorizontalFlip, RandomVerticalFlip, RandomRotation90, RandomCropImage, SsdRandomCrop,
                 SsdRandomCropFixedAspectRatio, RandomCropToAspectRatio, RandomPadImage,
                 RandomAbsolutePadImage, RandomCropPadImage, RandomSquareCropByScale,
                 RandomScaleCropAndPadToSquare, RandomImageScale, RandomJitterBoxes, RandomRgbToGray,
                 RandomAdjustBrightness, RandomAdjustContrast, RandomAdjustHue, RandomAdjustSaturation,
                 RandomDistortColor, RandomBlackPatches, RandomPatchGaussian>;

// Why a step cannot run, such as "min_area is 0, but must be from 1e-06 to 1"; empty if it can.
// InputPipeline refuses such steps; a caller that knows the config's line can do so earlier.
std::string FindFault(const Augmentation& step);

}  // namespace boxwright
