#include "data/augment.h"

#include <gmock/gmock.h>

#include <set>

#include "data/crop_sampler.h"
#include "imaging/pictures.h"

namespace boxwright {
namespace {

using ::testing::HasSubstr;

constexpr Box kUnit = {0, 0, 1, 1};
constexpr Colour kBlack = {0, 0, 0};
constexpr Size kSize = {40, 60};
// Object i is painted in channel i.
const std::vector<Object> kObjects = {{{0.1F, 0.1F, 0.5F, 0.4F}, 1}, {{0.3F, 0.5F, 0.8F, 0.9F}, 2}};

struct Outcome {
  Size size;
  std::vector<Object> objects;
  std::vector<float> levels;
};

Image Plain(Size size, const Colour& colour) {
  Image image(size);
  for (size_t i = 0; i < image.rgb.size(); ++i) image.rgb[i] = ToByte(colour[i % 3]);
  return image;
}

Image Scene() {
  Image image(kSize);
  for (const Object& object : kObjects) {
    const Box box = ToPixels(object.box, kSize);
    for (int y = std::lround(box.ymin); y < std::lround(box.ymax); ++y) {
      for (int x = std::lround(box.xmin); x < std::lround(box.xmax); ++x)
        image.at(y, x)[object.class_id - 1] = 255;
    }
  }
  return image;
}

Outcome Apply(const std::vector<Augmentation>& steps, int seed, const Image& image, bool render = true) {
  LazyImage photo(image);
  Outcome outcome = {.objects = kObjects};
  Augment(steps, Random(seed), photo, outcome.objects);
  outcome.size = photo.size();
  if (render) outcome.levels = testing::Levels(photo);
  return outcome;
}

// In pixels; empty if the channel is dark.
std::optional<Box> PaintedBox(const Outcome& outcome, int channel) {
  std::optional<Box> box;
  for (int i = 0; i < Pixels(outcome.size); ++i) {
    if (outcome.levels[i * 3 + channel] < 128) continue;
    const int line = i / outcome.size.width;
    const float y = line;
    const float x = i % outcome.size.width;
    box = box ? Box{box->ymin, std::min(box->xmin, x), y + 1, std::max(box->xmax, x + 1)}
              : Box{y, x, y + 1, x + 1};
  }
  return box;
}

// Checks that a figure is spread evenly from `low` to `high`.
void ExpectUniform(const Augmentation& step, const Image& image, float low, float high,
                   const std::function<float(const Outcome&)>& figure, bool render = true) {
  constexpr int kDraws = 1000;
  std::vector<float> values(kDraws);
  for (int seed = 0; seed < kDraws; ++seed) values[seed] = figure(Apply({step}, seed, image, render));
  std::ranges::sort(values);
  SCOPED_TRACE("alternative " + std::to_string(step.index()));
  EXPECT_NEAR(values.front(), low, 0.01 * (high - low));
  EXPECT_NEAR(values.back(), high, 0.01 * (high - low));
  for (int i = 0; i < kDraws; i += 100)
    EXPECT_NEAR(values[i], low + (high - low) * i / kDraws, 0.06 * (high - low));
}

std::vector<Augmentation> GeometricSteps() {
  return {RandomHorizontalFlip{},
          RandomVerticalFlip{},
          RandomRotation90{},
          RandomCropImage{},
          SsdRandomCrop{},
          SsdRandomCropFixedAspectRatio{},
          RandomCropToAspectRatio{},
          RandomPadImage{.pad_color = kBlack},
          RandomAbsolutePadImage{20, 30, kBlack},
          RandomCropPadImage{.pad_color = kBlack},
          RandomSquareCropByScale{},
          RandomScaleCropAndPadToSquare{48, 0.5F, 2},
          RandomImageScale{}};
}

TEST(Augment, BoxesStayOnTheirObjectsAndInsideTheImage) {
  const Image scene = Scene();
  int compared = 0;
  for (const Augmentation& step : GeometricSteps()) {
    for (int seed = 0; seed < 60; ++seed) {
      SCOPED_TRACE("alternative " + std::to_string(step.index()) + ", seed " + std::to_string(seed));
      const Outcome outcome =
          Apply({RandomRotation90{}, RandomHorizontalFlip{}, step, RandomVerticalFlip{}}, seed, scene);
      for (const Object& object : outcome.objects) {
        ASSERT_EQ(Clip(object.box, kUnit), object.box);
        const Box box = ToPixels(object.box, outcome.size);
        if (std::min(box.height(), box.width()) < 3) continue;
        const std::optional<Box> paint = PaintedBox(outcome, object.class_id - 1);
        ASSERT_TRUE(paint);
        ASSERT_LT(testing::LargestGap(std::array{box.ymin, box.xmin, box.ymax, box.xmax},
                                      std::array{paint->ymin, paint->xmin, paint->ymax, paint->xmax}),
                  1.6);
        ++compared;
      }
    }
  }
  EXPECT_GT(compared, 1000);
}

TEST(Augment, StepsOfColourMoveNeitherBoxesNorObjects) {
  const Image scene = Scene();
  const std::vector<Augmentation> steps = {
      RandomRgbToGray{1},    RandomAdjustBrightness{}, RandomAdjustContrast{},
      RandomAdjustHue{},     RandomAdjustSaturation{}, RandomDistortColor{0},
      RandomDistortColor{1}, RandomBlackPatches{},     RandomPatchGaussian{0, 1, 10}};
  for (const Augmentation& step : steps) {
    for (int seed = 0; seed < 20; ++seed) {
      SCOPED_TRACE("alternative " + std::to_string(step.index()) + ", seed " + std::to_string(seed));
      const Outcome outcome = Apply({step}, seed, scene);
      ASSERT_EQ(outcome.size, kSize);
      ASSERT_EQ(outcome.objects.size(), kObjects.size());
      for (size_t i = 0; i < kObjects.size(); ++i) ASSERT_EQ(outcome.objects[i].box, kObjects[i].box);
      // Pixels that were alike stay alike, but for those under a patch.
      std::set<std::array<float, 6>> colours_before_and_after;
      for (size_t i = 0; i < scene.rgb.size(); i += 3) {
        std::array<float, 6> pair{};
        std::copy_n(&outcome.levels[i], 3, std::copy_n(&scene.rgb[i], 3, pair.begin()));
        colours_before_and_after.insert(pair);
      }
      const bool is_noise = std::holds_alternative<RandomPatchGaussian>(step);
      ASSERT_LE(colours_before_and_after.size(),
                is_noise ? 3 + 9 * 9 : 3 + 2 * std::holds_alternative<RandomBlackPatches>(step));
    }
  }
}

TEST(Augment, JitteredBoxesStayNearTheirObjectsAndInsideTheImage) {
  const Image photo(kSize);
  for (int mode = 0; mode <= static_cast<int>(RandomJitterBoxes::Mode::kShrinkSymmetricXy); ++mode) {
    for (int seed = 0; seed < 100; ++seed) {
      const RandomJitterBoxes step = {0.8F, static_cast<RandomJitterBoxes::Mode>(mode)};
      const std::vector<Object> objects = Apply({step}, seed, photo, false).objects;
      for (size_t i = 0; i < kObjects.size(); ++i) {
        const Box& before = kObjects[i].box;
        const Box& box = objects.at(i).box;
        ASSERT_EQ(Clip(box, kUnit), box);
        ASSERT_LE(std::max(std::abs(box.ymin - before.ymin), std::abs(box.ymax - before.ymax)),
                  0.4001 * before.height());
        ASSERT_LE(std::max(std::abs(box.xmin - before.xmin), std::abs(box.xmax - before.xmax)),
                  0.4001 * before.width());
      }
    }
  }
}

TEST(Augment, AnyChainWorksOnTheSmallestPhotos) {
  std::vector<Augmentation> all = GeometricSteps();
  all.insert(all.end(),
             {RandomJitterBoxes{1}, RandomRgbToGray{}, RandomDistortColor{0}, RandomDistortColor{1},
              RandomBlackPatches{}, RandomPatchGaussian{}, RandomPadImage{}, RandomSquareCropByScale{0}});
  Random random(1);
  for (int seed = 0; seed < 400; ++seed) {
    std::vector<Augmentation> steps(4);
    for (Augmentation& step : steps) step = all[random.Below(all.size())];
    const Outcome outcome = Apply(steps, seed, testing::Noise({1 + seed % 4, 1 + seed % 7}));
    ASSERT_TRUE(
        std::ranges::all_of(outcome.levels, [](float level) { return level >= 0 && level < 255.001; }));
    for (const Object& object : outcome.objects)
      ASSERT_TRUE(object.box.height() >= 0 && object.box.width() >= 0);
  }
}

TEST(Augment, StepsHappenAsOftenAsConfigured) {
  const Image image = testing::Noise({6, 8});
  const std::vector<float> unchanged = Apply({}, 0, image).levels;
  const std::vector<Augmentation> steps = {
      RandomHorizontalFlip{0.3F},
      RandomVerticalFlip{0.3F},
      RandomRotation90{0.3F},
      RandomRgbToGray{0.3F},
      RandomCropImage{.min_object_covered = 0, .random_coef = 0.7F},
      SsdRandomCrop{{{.min_object_covered = 0, .random_coef = 0.4F}, {.random_coef = 1}}},
      RandomBlackPatches{1, 0.3F, 0.5F},
      RandomPatchGaussian{0.7F}};
  for (const Augmentation& step : steps) {
    int changed = 0;
    for (int seed = 0; seed < 2000; ++seed) changed += Apply({step}, seed, image).levels != unchanged;
    EXPECT_NEAR(changed, 600, 75) << "alternative " << step.index();
  }
}

TEST(Augment, AmountsAreUniformOverTheirRanges) {
  const Image pixel = Plain({1, 1}, {160, 120, 80});
  const auto channel = [](int c) { return [c](const Outcome& outcome) { return outcome.levels[c]; }; };
  ExpectUniform(RandomAdjustBrightness{0.2F}, pixel, 109, 211, channel(0));
  ExpectUniform(RandomAdjustSaturation{0.5F, 1.5F}, pixel, 40, 120, channel(2));
  ExpectUniform(RandomAdjustHue{0.05F}, pixel, 96, 144, channel(1));
  Image pair({1, 2});
  pair.rgb[0] = 100;
  ExpectUniform(RandomAdjustContrast{0.5F, 2}, pair, 75, 150, channel(0));

  const Image photo({500, 1000});
  const auto width = [](const Outcome& outcome) { return outcome.size.width; };
  ExpectUniform(RandomImageScale{0.5F, 2}, photo, 500, 2000, width, false);
  ExpectUniform(RandomPadImage{}, photo, 1000, 2000, width, false);
  ExpectUniform(RandomAbsolutePadImage{0, 300}, photo, 1000, 1300, width, false);
  ExpectUniform(RandomCropPadImage{.max_padded_size_ratio = {1, 3}}, photo, 1000, 3000, width, false);
  const auto right = [](const Outcome& outcome) { return outcome.objects[0].box.xmax; };
  ExpectUniform(RandomScaleCropAndPadToSquare{1000, 0.25F, 1}, photo, 0.1F, 0.4F, right, false);
  using enum RandomJitterBoxes::Mode;
  ExpectUniform(RandomJitterBoxes{0.2F, kDefault}, photo, 0.37F, 0.43F, right, false);
  for (const auto mode : {kExpand, kExpandSymmetric, kExpandSymmetricXy}) {
    ExpectUniform(RandomJitterBoxes{0.2F, mode}, photo, 0.4F, 0.43F, right, false);
  }
  for (const auto mode : {kShrink, kShrinkSymmetric, kShrinkSymmetricXy}) {
    ExpectUniform(RandomJitterBoxes{0.2F, mode}, photo, 0.37F, 0.4F, right, false);
  }
  const RandomCropImage squares = {0, 1, 1, 0.02F, 0.5F};
  ExpectUniform(squares, photo, 100, 500, width, false);
}

TEST(Augment, PlacesAreUniform) {
  const Image photo({500, 1000});
  const auto second_left = [](const Outcome& outcome) { return outcome.objects.back().box.xmin; };
  ExpectUniform(RandomCropToAspectRatio{1.6F}, photo, 300.F / 800, 500.F / 800, second_left, false);
  ExpectUniform(RandomPadImage{Size{500, 2000}, Size{500, 2000}}, photo, 0.25F, 0.75F, second_left, false);
  const auto first_black = [](const Outcome& outcome) {
    return (std::ranges::find(outcome.levels, 0.F) - outcome.levels.begin()) / 3 / outcome.size.width;
  };
  ExpectUniform(RandomBlackPatches{1, 1, 0.5F}, Plain({400, 2}, {9, 9, 9}), 0, 200, first_black);
}

TEST(Augment, CropsHaveTheConfiguredShapes) {
  const Image photo({600, 600});
  const auto ratio = [](const Outcome& outcome) {
    return static_cast<float>(outcome.size.width) / static_cast<float>(outcome.size.height);
  };
  ExpectUniform(RandomCropImage{0, 0.5F, 2, 0.2F, 0.4F}, photo, 0.5F, 2, ratio, false);
  for (int seed = 0; seed < 200; ++seed) {
    EXPECT_NEAR(ratio(Apply({RandomCropToAspectRatio{1.5F}}, seed, photo, false)), 1.5, 0.01);
    EXPECT_NEAR(ratio(Apply({SsdRandomCropFixedAspectRatio{{}, 0.5F}}, seed, photo, false)), 0.5, 0.01);
    EXPECT_NEAR(ratio(Apply({SsdRandomCrop{}}, seed, photo, false)), 1.25, 0.76);
  }
}

TEST(Augment, DistortingColourDrawsBrightnessFromItsRange) {
  // Of its four parts, only that one changes a plain grey.
  for (const int ordering : {0, 1}) {
    ExpectUniform(RandomDistortColor{ordering}, Plain({1, 1}, {100, 100, 100}), 68, 132,
                  [](const Outcome& outcome) { return outcome.levels[0]; });
  }
}

TEST(Augment, SquareCropsTakeEvenlySpacedScales) {
  const Image photo({300, 400});
  std::set<int> sides;
  for (int seed = 0; seed < 50; ++seed) {
    const Size size = Apply({RandomSquareCropByScale{128, 0.5F, 1.5F, 3}}, seed, photo, false).size;
    EXPECT_EQ(size.height, size.width);
    sides.insert(size.width);
  }
  EXPECT_THAT(sides, ::testing::ElementsAre(200, 400, 600));
}

TEST(Augment, GaussianPatchesHaveTheConfiguredDeviation) {
  const Outcome outcome =
      Apply({RandomPatchGaussian{0, 200, 200, 0.1F, 0.1F}}, 1, Plain(kSize, {128, 128, 128}));
  double squares = 0;
  for (const float level : outcome.levels) squares += (level - 128) * (level - 128);
  EXPECT_NEAR(std::sqrt(squares / outcome.levels.size()), 25.5, 1);
}

TEST(Augment, CropsKeepOnlyObjectsThatShowEnough) {
  const Image photo({300, 400});
  const RandomCropImage step = {.min_object_covered = 0, .overlap_thresh = 0.6F, .clip_boxes = false};
  int kept = 0;
  int sticking_out = 0;
  for (int seed = 0; seed < 300; ++seed) {
    for (const Object& object : Apply({step}, seed, photo, false).objects) {
      EXPECT_GE(IntersectionArea(object.box, kUnit) / object.box.area(), 0.5999);
      ++kept;
      sticking_out += Clip(object.box, kUnit) != object.box;
    }
  }
  EXPECT_LT(kept, 500);
  EXPECT_GT(sticking_out, 50);
}

TEST(SampleCrop, KeepsToItsLimitsOrGivesUp) {
  constexpr Size kPhoto = {480, 640};
  const RandomCropImage limits = {0.9F, 0.5F, 2, 0.2F, 0.7F};
  Random random(1);
  for (int i = 0; i < 500; ++i) {
    const Rect crop = SampleCrop(limits, kPhoto, std::span(kObjects).first(1), random);
    ASSERT_EQ(Intersection(crop, Whole(kPhoto)), crop);
    EXPECT_NEAR(static_cast<double>(Pixels(crop.size())) / Pixels(kPhoto), 0.45, 0.2501);
    EXPECT_NEAR(static_cast<double>(crop.width) / crop.height, 1.25, 0.755);
    EXPECT_GE(Pixels(Intersection(crop, {48, 64, 192, 192}).size()), 0.9 * 192 * 192);
  }
  // Without objects the photo is the object, and no crop covers enough of it.
  EXPECT_EQ(SampleCrop(limits, kPhoto, {}, random), Whole(kPhoto));
}

TEST(FindFault, NamesTheSettingAndItsRange) {
  for (const Augmentation& step : GeometricSteps()) EXPECT_EQ(FindFault(step), "");
  EXPECT_EQ(FindFault(RandomHorizontalFlip{50}), "probability is 50, but must be from 0 to 1");
  EXPECT_THAT(FindFault(SsdRandomCrop{{{}, {.min_area = 0}}}), HasSubstr("min_area is 0"));
  EXPECT_THAT(FindFault(RandomImageScale{NAN}), HasSubstr("min_scale_ratio"));
  EXPECT_THAT(FindFault(RandomDistortColor{2}), HasSubstr("color_ordering"));
}

}  // namespace
}  // namespace boxwright
