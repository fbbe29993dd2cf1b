#include <gmock/gmock.h>

#include "formats/safetensors.h"
#include "imaging/codec.h"
#include "imaging/colour.h"
#include "imaging/drawing.h"
#include "imaging/lazy_image.h"
#include "imaging/pictures.h"
#include "support/errors.h"
#include "support/files.h"

namespace boxwright {
namespace {

using testing::LargestGap;
using testing::Levels;
using testing::Noise;

Resizer Keep(int min_dimension, int max_dimension, bool pad = false) {
  return {.kind = Resizer::Kind::kKeepAspectRatio,
          .min_dimension = min_dimension,
          .max_dimension = max_dimension,
          .pad_to_max_dimension = pad};
}

Image Row(std::vector<uint8_t> rgb) {
  Image image({1, static_cast<int>(rgb.size() / 3)});
  image.rgb = std::move(rgb);
  return image;
}

TEST(Resizer, MatchesTheOriginal) {
  REQUIRE_SHARED();
  const SafetensorsReader expected(testing::SharedPath("parity/image_resize/expected.safetensors"));
  const std::map<std::string, Resizer> resizers = {{"fixed_16x23", {.size = {16, 23}}},
                                                   {"fixed_64x75", {.size = {64, 75}}},
                                                   {"keep_24_60", Keep(24, 60)},
                                                   {"keep_60_70", Keep(60, 70)},
                                                   {"keep_48_48_pad", Keep(48, 48, true)}};
  for (const std::string side : {"landscape/", "portrait/"}) {
    Image input(side == "landscape/" ? Size{37, 53} : Size{53, 37});
    input.rgb = expected.Read<uint8_t>(side + "input");
    for (const auto& [name, resizer] : resizers) {
      LazyImage image(input);
      image.Resize(resizer.Resized(input.size));
      EXPECT_THAT(expected.Read<int32_t>(side + name + "/true_shape"),
                  ::testing::ElementsAre(image.size().height, image.size().width, 3));
      image.Pad(resizer.FixedSize().value_or(image.size()), 0, 0, resizer.pad_value);
      EXPECT_LT(LargestGap(Levels(image), expected.Read<float>(side + name + "/image")), 1e-3)
          << side << name;
    }
  }
  const std::vector<int32_t> sizes = expected.Read<int32_t>("keep_sizes");
  for (size_t i = 0; i < sizes.size(); i += 6) {
    EXPECT_EQ(Keep(sizes[i + 2], sizes[i + 3]).Resized({sizes[i], sizes[i + 1]}),
              (Size{sizes[i + 4], sizes[i + 5]}));
  }
}

TEST(Resizer, LeavesAtLeastOnePixel) { EXPECT_EQ(Keep(10, 20).Resized({1, 5000}), (Size{1, 20})); }

TEST(LazyImage, ResizesByEachMethod) {
  const Image input = Row({0, 0, 0, 32, 0, 0, 64, 0, 0, 160, 0, 0, 0, 0, 0});
  const auto second_of = [&](int width, ResizeMethod method, bool align_corners = false) {
    LazyImage image(input);
    image.Resize({1, width}, method, align_corners);
    return Levels(image)[3];
  };
  EXPECT_FLOAT_EQ(second_of(2, ResizeMethod::kNearestNeighbor), 64);
  EXPECT_FLOAT_EQ(second_of(2, ResizeMethod::kBilinear), 112);
  EXPECT_FLOAT_EQ(second_of(3, ResizeMethod::kBilinear, true), 64);
  EXPECT_FLOAT_EQ(second_of(2, ResizeMethod::kArea), (32 + 160) / 2.5F);
  EXPECT_FLOAT_EQ(second_of(2, ResizeMethod::kBicubic), (19 * (64 + 160) - 3 * 32) / 32.F);
}

TEST(LazyImage, RefusesToGrowWithoutBound) {
  const Image input({2, 2});
  LazyImage image(input);
  EXPECT_THAT(testing::ErrorText([&] { image.Resize({1 << 20, 1 << 20}); }),
              ::testing::HasSubstr("image-too-large"));
}

// The plain twin of LazyImage: each edit makes a whole new picture.
struct PlainImage {
  Size size;
  std::vector<float> levels;

  float at(int y, int x, int c) const { return levels[(y * size.width + x) * 3 + c]; }
  Colour Mean() const {
    std::array<double, 3> sum{};
    for (size_t i = 0; i < levels.size(); ++i) sum[i % 3] += levels[i] / static_cast<double>(Pixels(size));
    return {static_cast<float>(sum[0]), static_cast<float>(sum[1]), static_cast<float>(sum[2])};
  }
  void Become(Size new_size, const std::function<float(int, int, int)>& level) {
    std::vector<float> next;
    next.reserve(Pixels(new_size) * 3);
    for (int i = 0; i < Pixels(new_size) * 3; ++i)
      next.push_back(level(i / 3 / new_size.width, i / 3 % new_size.width, i % 3));
    *this = {new_size, next};
  }
};

void EditBoth(Random& random, LazyImage& lazy, PlainImage& plain) {
  const auto below = [&](int bound) { return static_cast<int>(random.Below(bound)); };
  const Size size = plain.size;
  Rect rect = {below(size.height), below(size.width)};
  rect.height = 1 + below(size.height - rect.top);
  rect.width = 1 + below(size.width - rect.left);
  const auto within = [](const Rect& area, int y, int x) {
    return !Intersection(area, {y, x, 1, 1}).empty();
  };
  switch (below(8)) {
    case 0:
      lazy.FlipHorizontally();
      return plain.Become(size, [&](int y, int x, int c) { return plain.at(y, size.width - 1 - x, c); });
    case 1:
      lazy.FlipVertically();
      return plain.Become(size, [&](int y, int x, int c) { return plain.at(size.height - 1 - y, x, c); });
    case 2:
      lazy.Transpose();
      return plain.Become({size.width, size.height}, [&](int y, int x, int c) { return plain.at(x, y, c); });
    case 3:
      lazy.Crop(rect);
      return plain.Become(rect.size(),
                          [&](int y, int x, int c) { return plain.at(y + rect.top, x + rect.left, c); });
    case 4: {
      const Rect place = {below(9), below(9), size.height, size.width};
      const Size canvas = {place.bottom() + below(9), place.right() + below(9)};
      const std::optional<Colour> colour = below(2) == 0 ? std::optional(Colour{9, 8, 7}) : std::nullopt;
      const Colour fill = colour.value_or(plain.Mean());
      lazy.Pad(canvas, place.top, place.left, colour);
      return plain.Become(canvas, [&](int y, int x, int c) {
        return within(place, y, x) ? plain.at(y - place.top, x - place.left, c) : fill[c];
      });
    }
    case 5: {
      const Size target = {1 + below(40), 1 + below(40)};
      lazy.Resize(target);
      return plain.Become(target, [&](int y, int x, int c) {
        const float down = y * (static_cast<float>(size.height) / target.height);
        const float across = x * (static_cast<float>(size.width) / target.width);
        const int top = down;
        const int left = across;
        const auto row = [&](int at) {
          return std::lerp(plain.at(at, left, c), plain.at(at, std::min(left + 1, size.width - 1), c),
                           across - left);
        };
        return std::lerp(row(top), row(std::min(top + 1, size.height - 1)), down - top);
      });
    }
    case 6:
      rect.left -= 3;
      lazy.Paint(rect,
                 [](float* rgb, int count, LazyImage::PixelNumbers) { std::fill_n(rgb, count * 3, 5.F); });
      return plain.Become(size,
                          [&](int y, int x, int c) { return within(rect, y, x) ? 5 : plain.at(y, x, c); });
    default:
      AdjustContrast(1.3F, lazy);
      return plain.Become(size, [&, mean = plain.Mean()](int y, int x, int c) {
        return std::clamp((plain.at(y, x, c) - mean[c]) * 1.3F + mean[c], 0.F, 255.F);
      });
  }
}

TEST(LazyImage, AnyChainOfEditsEqualsItsPlainTwin) {
  const std::string file = EncodeJpeg(Noise({35, 50}));
  const Image decoded = DecodeImage(file, "");
  for (int trial = 0; trial < 300; ++trial) {
    Random random(trial);
    LazyImage lazy(file, "");
    PlainImage plain = {decoded.size, {decoded.rgb.begin(), decoded.rgb.end()}};
    for (int i = 0; i <= trial % 8; ++i) EditBoth(random, lazy, plain);
    ASSERT_EQ(lazy.size(), plain.size);
    ASSERT_LT(LargestGap(Levels(lazy), plain.levels), 1e-3) << "trial " << trial;
  }
}

TEST(LazyImage, EditsOnlyThePixelsThatAreUsedAndKeepsTheirNumbers) {
  const Image photo = Noise({4, 100});
  const auto numbers_seen = [&](int width) {
    std::vector<int64_t> seen;
    LazyImage image(photo);
    image.Paint({0, 20, 1, 30}, [&](float*, int count, LazyImage::PixelNumbers numbers) {
      for (int x = 0; x < count; ++x) seen.push_back(numbers[x]);
    });
    image.Resize({4, width});
    image.ToImage();
    return seen;
  };
  const std::vector<int64_t> all = numbers_seen(100);
  ASSERT_EQ(all.size(), 30);
  EXPECT_THAT(numbers_seen(10), ::testing::ElementsAre(all[0], all[1], all[10], all[11], all[20], all[21]));
}

TEST(Colour, GivesHandWorkedValues) {
  const Image input = Row({200, 100, 50, 80, 80, 80, 0, 0, 0});
  const auto gap = [&](void (*adjust)(float, LazyImage&), float amount, const std::vector<float>& expected) {
    LazyImage image(input);
    adjust(amount, image);
    return LargestGap(Levels(image), expected);
  };
  EXPECT_LT(gap(AdjustBrightness, 0.4F, {255, 202, 152, 182, 182, 182, 102, 102, 102}), 1e-3);
  EXPECT_LT(gap(AdjustHue, 1.F / 3, {50, 200, 100, 80, 80, 80, 0, 0, 0}), 1e-3);
  EXPECT_LT(gap(AdjustHue, -1.F / 9, {200, 50, 100, 80, 80, 80, 0, 0, 0}), 1e-3);
  EXPECT_LT(gap(AdjustSaturation, 0.5F, {200, 150, 125, 80, 80, 80, 0, 0, 0}), 1e-3);
  EXPECT_LT(gap(AdjustSaturation, 2, {200, 200.F / 3, 0, 80, 80, 80, 0, 0, 0}), 1e-3);
  LazyImage grey(input);
  MakeGrey(grey);
  EXPECT_NEAR(Levels(grey)[2], 124.18, 1e-3);
}

TEST(Colour, AThirdOfATurnRotatesTheChannels) {
  const Image input = Noise({40, 41});
  LazyImage image(input);
  AdjustHue(-1.F / 3, image);
  std::vector<float> expected(input.rgb.size());
  for (size_t i = 0; i < input.rgb.size(); ++i) expected[i] = input.rgb[i / 3 * 3 + (i + 1) % 3];
  EXPECT_LT(LargestGap(Levels(image), expected), 1e-3);
}

Image Drawn(Size size, const LabelledBox& box) {
  Image photo(size);
  DrawBoxes({&box, 1}, photo);
  return photo;
}

TEST(Drawing, FramesAndLabelsGrowWithThePhoto) {
  for (const int side : {100, 600, 3400}) {
    const Image photo = Drawn({side, side}, {{0.5F, 0.25F, 0.75F, 0.75F}, 1, "dog 87%"});
    int label_height = 0;
    while (*photo.at(side / 2 - 1 - label_height, side / 4) != 0) ++label_height;
    EXPECT_GE(label_height, std::max(side / 60, 8));
    EXPECT_NE(*photo.at(side * 6 / 10, side * 3 / 4 - 1 - side / 500), 0);
    EXPECT_EQ(*photo.at(side * 6 / 10, side / 2), 0);
  }
}

TEST(Drawing, TakesAnyNameAndAnyBox) {
  const Box box = {0, 0.9F, 1, 1};
  EXPECT_NE(Drawn({300, 300}, {box, 1, "Käfer"}), Drawn({300, 300}, {box, 1, "Köfer"}));
  EXPECT_EQ(Drawn({300, 300}, {box, 7, "猫 9%"}), Drawn({300, 300}, {box, 7, "#7 ? 9%"}));
  for (const std::string& label :
       {std::string(), std::string(5000, 'w'), std::string("\x80\xFF\0\n\xC3", 5)}) {
    EXPECT_NE(Drawn({1, 1}, {{NAN, -5, INFINITY, 1e30F}, -3, label}), Image({1, 1}));
  }
}

}  // namespace
}  // namespace boxwright
