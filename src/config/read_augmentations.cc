#include "config/read_augmentations.h"

#include <algorithm>

namespace boxwright::config {
namespace {

// What values a step can take is for FindFault to say.
float Number(const Section& step, std::string_view name) { return step.Float(name, kAnyNumber); }
int Integer(const Section& step, std::string_view name) { return step.Int(name, kAnyInt); }

template <size_t N>
std::optional<std::array<float, N>> Numbers(const Section& step, std::string_view name) {
  if (!step.Has(name)) return std::nullopt;
  std::array<float, N> values = {};
  std::ranges::copy(step.Floats(name, kAnyNumber, {N, N}), values.begin());
  return values;
}

RandomCropImage ReadCropOfAnyShape(const Section& step) {
  return {.min_object_covered = Number(step, "min_object_covered"),
          .min_area = Number(step, "min_area"),
          .max_area = Number(step, "max_area"),
          .overlap_thresh = Number(step, "overlap_thresh"),
          .clip_boxes = step.Bool("clip_boxes"),
          .random_coef = Number(step, "random_coef")};
}

RandomCropImage ReadCrop(const Section& step) {
  RandomCropImage crop = ReadCropOfAnyShape(step);
  crop.min_aspect_ratio = Number(step, "min_aspect_ratio");
  crop.max_aspect_ratio = Number(step, "max_aspect_ratio");
  return crop;
}

std::vector<RandomCropImage> ReadOperations(const Section& step, RandomCropImage (*read)(const Section&)) {
  std::vector<RandomCropImage> operations;
  for (const Section& operation : step.Children("operations")) operations.push_back(read(operation));
  return operations;
}

std::optional<Size> ReadImageSize(const Section& step, const std::string& limit) {
  const std::string height = limit + "_image_height";
  const std::string width = limit + "_image_width";
  if (!step.Has(height) && !step.Has(width)) return std::nullopt;
  return Size{step.Int(height, {1, kAnyInt.high}), step.Int(width, {1, kAnyInt.high})};
}

Augmentation ReadCropPad(const Section& step) {
  RandomCropPadImage settings = {.crop = ReadCrop(step), .pad_color = Numbers<3>(step, "pad_color")};
  settings.min_padded_size_ratio =
      Numbers<2>(step, "min_padded_size_ratio").value_or(settings.min_padded_size_ratio);
  settings.max_padded_size_ratio =
      Numbers<2>(step, "max_padded_size_ratio").value_or(settings.max_padded_size_ratio);
  return settings;
}

Augmentation ReadAbsolutePad(const Section& step) {
  // As in the original, 0 means 1: the padding is drawn from below the limit.
  const auto limit = [&](std::string_view name) { return std::max(step.Int(name, {0, kAnyInt.high}), 1); };
  return RandomAbsolutePadImage{limit("max_height_padding"), limit("max_width_padding"),
                                Numbers<3>(step, "pad_color")};
}

Augmentation ReadJitter(const Section& step) {
  using enum RandomJitterBoxes::Mode;
  constexpr std::array kModes = {
      kDefault, kExpand, kShrink, kExpandSymmetric, kShrinkSymmetric, kExpandSymmetricXy, kShrinkSymmetricXy};
  return RandomJitterBoxes{
      Number(step, "ratio"),
      kModes.at(
          step.Option("jitter_mode", {"DEFAULT", "EXPAND", "SHRINK", "EXPAND_SYMMETRIC", "SHRINK_SYMMETRIC",
                                      "EXPAND_SYMMETRIC_XY", "SHRINK_SYMMETRIC_XY"}))};
}

template <typename Step>
Augmentation ReadProbability(const Section& step) {
  return Step{Number(step, "probability")};
}

template <typename Step>
Augmentation ReadMaxDelta(const Section& step) {
  return Step{Number(step, "max_delta")};
}

template <typename Step>
Augmentation ReadDeltas(const Section& step) {
  return Step{Number(step, "min_delta"), Number(step, "max_delta")};
}

struct StepReader {
  std::string_view name;
  Augmentation (*read)(const Section&);
};

constexpr StepReader kStepReaders[] = {
    {"random_horizontal_flip", ReadProbability<RandomHorizontalFlip>},
    {"random_vertical_flip", ReadProbability<RandomVerticalFlip>},
    {"random_rotation90", ReadProbability<RandomRotation90>},
    {"random_rgb_to_gray", ReadProbability<RandomRgbToGray>},
    {"random_adjust_brightness", ReadMaxDelta<RandomAdjustBrightness>},
    {"random_adjust_hue", ReadMaxDelta<RandomAdjustHue>},
    {"random_adjust_contrast", ReadDeltas<RandomAdjustContrast>},
    {"random_adjust_saturation", ReadDeltas<RandomAdjustSaturation>},
    {"random_crop_pad_image", ReadCropPad},
    {"random_absolute_pad_image", ReadAbsolutePad},
    {"random_jitter_boxes", ReadJitter},
    {"random_crop_image", [](const Section& step) -> Augmentation { return ReadCrop(step); }},
    {"ssd_random_crop",
     [](const Section& step) -> Augmentation { return SsdRandomCrop{ReadOperations(step, ReadCrop)}; }},
    {"ssd_random_crop_fixed_aspect_ratio",
     [](const Section& step) -> Augmentation {
       return SsdRandomCropFixedAspectRatio{ReadOperations(step, ReadCropOfAnyShape),
                                            Number(step, "aspect_ratio")};
     }},
    {"random_crop_to_aspect_ratio",
     [](const Section& step) -> Augmentation {
       return RandomCropToAspectRatio{Number(step, "aspect_ratio"), Number(step, "overlap_thresh"),
                                      step.Bool("clip_boxes")};
     }},
    {"random_pad_image",
     [](const Section& step) -> Augmentation {
       return RandomPadImage{ReadImageSize(step, "min"), ReadImageSize(step, "max"),
                             Numbers<3>(step, "pad_color")};
     }},
    {"random_square_crop_by_scale",
     [](const Section& step) -> Augmentation {
       return RandomSquareCropByScale{Integer(step, "max_border"), Number(step, "scale_min"),
                                      Number(step, "scale_max"), Integer(step, "num_scales")};
     }},
    {"random_scale_crop_and_pad_to_square",
     [](const Section& step) -> Augmentation {
       return RandomScaleCropAndPadToSquare{Integer(step, "output_size"), Number(step, "scale_min"),
                                            Number(step, "scale_max")};
     }},
    {"random_image_scale",
     [](const Section& step) -> Augmentation {
       return RandomImageScale{Number(step, "min_scale_ratio"), Number(step, "max_scale_ratio")};
     }},
    {"random_distort_color",
     [](const Section& step) -> Augmentation { return RandomDistortColor{Integer(step, "color_ordering")}; }},
    {"random_black_patches",
     [](const Section& step) -> Augmentation {
       return RandomBlackPatches{Integer(step, "max_black_patches"), Number(step, "probability"),
                                 Number(step, "size_to_image_ratio")};
     }},
    {"random_patch_gaussian",
     [](const Section& step) -> Augmentation {
       return RandomPatchGaussian{Number(step, "random_coef"), Integer(step, "min_patch_size"),
                                  Integer(step, "max_patch_size"), Number(step, "min_gaussian_stddev"),
                                  Number(step, "max_gaussian_stddev")};
     }},
};

}  // namespace

std::vector<Augmentation> ReadAugmentations(const Section& train_config) {
  std::vector<std::string> names;
  for (const StepReader& reader : kStepReaders) names.emplace_back(reader.name);
  std::vector<Augmentation> steps;
  for (const Section& option : train_config.Children("data_augmentation_options")) {
    const std::string name = option.Choice(names);
    if (name.empty()) continue;
    steps.push_back(std::ranges::find(kStepReaders, name, &StepReader::name)->read(option.Child(name)));
    if (const std::string fault = FindFault(steps.back()); !fault.empty()) {
      option.Reject(name, "cannot run: " + fault, "Correct that value.");
    }
  }
  return steps;
}

}  // namespace boxwright::config
