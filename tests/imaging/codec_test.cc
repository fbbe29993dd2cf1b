#include "imaging/codec.h"

#include <gd.h>
#include <gmock/gmock.h>
#include <jpeglib.h>
#include <png.h>

#include <cstring>

#include "formats/safetensors.h"
#include "imaging/lazy_image.h"
#include "imaging/orientation.h"
#include "imaging/pictures.h"
#include "support/errors.h"
#include "support/files.h"

namespace boxwright {
namespace {

using namespace std::string_literals;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using testing::Noise;

std::string DecodeError(const std::string& bytes) {
  const std::string error = testing::ErrorText([&] { DecodeImage(bytes, "cat.jpg"); });
  EXPECT_EQ(testing::ErrorText([&] { VerifyImage(bytes, "cat.jpg"); }), error);
  return error;
}

struct JpegKind {
  J_COLOR_SPACE space = JCS_RGB;
  int components = 3;
  int across = 1;  // Subsampling of colour.
  int down = 1;
  bool progressive = false;
};

std::string MakeJpeg(std::vector<uint8_t> levels, Size size, const JpegKind& kind) {
  jpeg_error_mgr errors{};
  jpeg_compress_struct state{};
  state.err = jpeg_std_error(&errors);
  jpeg_create_compress(&state);
  unsigned char* bytes = nullptr;
  unsigned long count = 0;
  jpeg_mem_dest(&state, &bytes, &count);
  state.image_height = size.height;
  state.image_width = size.width;
  state.input_components = kind.components;
  state.in_color_space = kind.space;
  jpeg_set_defaults(&state);
  state.comp_info[0].h_samp_factor = kind.across;
  state.comp_info[0].v_samp_factor = kind.down;
  if (kind.progressive) jpeg_simple_progression(&state);
  jpeg_start_compress(&state, TRUE);
  for (int y = 0; y < size.height; ++y) {
    JSAMPROW row = &levels[y * size.width * kind.components];
    jpeg_write_scanlines(&state, &row, 1);
  }
  jpeg_finish_compress(&state);
  jpeg_destroy_compress(&state);
  std::string file(bytes, bytes + count);
  free(bytes);
  return file;
}

// One row of two pixels. A palette has a transparent first entry.
std::string MakePng(int colour_type, int depth, std::vector<uint8_t> row,
                    int interlace = PNG_INTERLACE_NONE) {
  std::string file;
  png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, nullptr, nullptr);
  png_infop info = png_create_info_struct(png);
  const auto append = [](png_structp to, png_bytep bytes, size_t count) {
    static_cast<std::string*>(png_get_io_ptr(to))->append(bytes, bytes + count);
  };
  png_set_write_fn(png, &file, append, [](png_structp) {});
  png_set_IHDR(png, info, 2, 1, depth, colour_type, interlace, 0, 0);
  png_set_gAMA(png, info, 0.9);
  const png_color palette[] = {{1, 2, 3}, {4, 5, 6}};
  const png_byte transparent = 0;
  if (colour_type == PNG_COLOR_TYPE_PALETTE) {
    png_set_PLTE(png, info, palette, 2);
    png_set_tRNS(png, info, &transparent, 1, nullptr);
  }
  png_bytep rows = row.data();
  png_write_info(png, info);
  png_write_image(png, &rows);
  png_write_end(png, nullptr);
  png_destroy_write_struct(&png, &info);
  return file;
}

// One row: a red pixel and a blue one.
std::string MakeWithGd(bool gif) {
  gdImagePtr image = gdImageCreate(2, 1);
  gdImageColorAllocate(image, 255, 0, 0);
  gdImageSetPixel(image, 1, 0, gdImageColorAllocate(image, 0, 0, 255));
  int count = 0;
  auto* bytes = static_cast<char*>(gif ? gdImageGifPtr(image, &count) : gdImageBmpPtr(image, &count, 0));
  std::string file(bytes, count);
  gdFree(bytes);
  gdImageDestroy(image);
  return file;
}

std::vector<std::string> OneOfEachFormat() {
  return {EncodeJpeg(Noise({20, 20})), EncodePng(Noise({9, 9})), MakeWithGd(true), MakeWithGd(false)};
}

TEST(Codec, DecodesJpegAsTensorFlowDoes) {
  REQUIRE_SHARED();
  const SafetensorsReader expected(testing::SharedPath("parity/image_resize/expected.safetensors"));
  const std::vector<uint8_t> bytes = expected.Read<uint8_t>("jpeg/bytes");
  const Image image = DecodeImage(std::string(bytes.begin(), bytes.end()), "");
  EXPECT_EQ(image.size, (Size{37, 53}));
  EXPECT_EQ(image.rgb, expected.Read<uint8_t>("jpeg/decoded"));
}

TEST(Codec, DecodesGreyAndCmykJpeg) {
  EXPECT_THAT(DecodeImage(MakeJpeg({90}, {1, 1}, {JCS_GRAYSCALE, 1}), "").rgb, ElementsAre(90, 90, 90));
  EXPECT_THAT(DecodeImage(MakeJpeg({255, 128, 0, 200}, {1, 1}, {JCS_CMYK, 4}), "").rgb,
              ElementsAre(200, 100, 0));
}

TEST(Codec, RegionsHoldThePixelsOfTheWhole) {
  const std::vector<JpegKind> kinds = {{},
                                       {JCS_RGB, 3, 2, 1},
                                       {JCS_RGB, 3, 1, 2},
                                       {JCS_RGB, 3, 2, 2},
                                       {JCS_RGB, 3, 4, 1},
                                       {JCS_RGB, 3, 2, 2, true},
                                       {JCS_GRAYSCALE, 1},
                                       {JCS_GRAYSCALE, 1, 2, 2},
                                       {JCS_CMYK, 4, 2, 2}};
  Random random(1);
  const auto below = [&](int bound) { return static_cast<int>(random.Below(bound)); };
  Image part;
  for (int trial = 0; trial < 270; ++trial) {
    const Size size = {1 + below(70), 1 + below(70)};
    const std::string file =
        MakeJpeg(Noise({size.height * 2, size.width}, trial).rgb, size, kinds[trial % kinds.size()]);
    const Image whole = DecodeImage(file, "");
    for (int i = 0; i < 20; ++i) {
      Rect wanted = {below(size.height), below(size.width)};
      wanted.height = 1 + below(size.height - wanted.top);
      wanted.width = 1 + below(size.width - wanted.left);
      const Rect got = DecodeRegion(file, "", wanted, part);
      ASSERT_EQ(Intersection(got, wanted), wanted);
      for (int y = wanted.top; y < wanted.bottom(); ++y) {
        ASSERT_EQ(std::memcmp(part.at(y - got.top, wanted.left - got.left), whole.at(y, wanted.left),
                              wanted.width * 3),
                  0)
            << "trial " << trial << ", region " << i << ", row " << y;
      }
    }
  }
}

TEST(Codec, GivesEveryKindOfPngThreeChannels) {
  const auto levels = [](const std::string& file) { return DecodeImage(file, "").rgb; };
  EXPECT_THAT(levels(MakePng(PNG_COLOR_TYPE_GRAY, 2, {0b01110000})), ElementsAre(85, 85, 85, 255, 255, 255));
  EXPECT_THAT(levels(MakePng(PNG_COLOR_TYPE_GRAY, 16, {7, 255, 9, 0})), ElementsAre(7, 7, 7, 9, 9, 9));
  EXPECT_THAT(levels(MakePng(PNG_COLOR_TYPE_GA, 8, {7, 0, 9, 99})), ElementsAre(7, 7, 7, 9, 9, 9));
  EXPECT_THAT(levels(MakePng(PNG_COLOR_TYPE_PALETTE, 1, {0b01000000})), ElementsAre(1, 2, 3, 4, 5, 6));
  EXPECT_THAT(levels(MakePng(PNG_COLOR_TYPE_RGBA, 8, {1, 2, 3, 0, 4, 5, 6, 99}, PNG_INTERLACE_ADAM7)),
              ElementsAre(1, 2, 3, 4, 5, 6));
}

TEST(Codec, DecodesBmpAndGif) {
  for (const bool gif : {false, true}) {
    EXPECT_EQ(ReadImageSize(MakeWithGd(gif), ""), (Size{1, 2}));
    EXPECT_THAT(DecodeImage(MakeWithGd(gif), "").rgb, ElementsAre(255, 0, 0, 0, 0, 255));
  }
}

TEST(Codec, ReadsWhatItWrites) {
  const Image image = Noise({131, 117});
  EXPECT_EQ(DecodeImage(EncodePng(image), ""), image);
  EXPECT_EQ(DecodeImage(EncodeJpeg(image), "").size, image.size);
  EXPECT_THAT(testing::ErrorText([] { EncodeJpeg(Image({1, 70000})); }), HasSubstr("image-encode"));
}

TEST(Codec, VerifiesWholeFiles) {
  std::vector<std::string> files = OneOfEachFormat();
  files.push_back(MakeJpeg(Noise({33, 17}).rgb, {33, 17}, {JCS_RGB, 3, 2, 2, true}));
  files.push_back(MakePng(PNG_COLOR_TYPE_RGB, 8, {1, 2, 3, 4, 5, 6}, PNG_INTERLACE_ADAM7));
  for (const std::string& file : files) EXPECT_EQ(VerifyImage(file, ""), DecodeImage(file, "").size);
}

TEST(Codec, CountsTheCoefficientsOfAProgressiveFile) {
  const Size size = {800, 160};
  const auto bytes = [&](bool progressive) {
    return BytesToDecode(MakeJpeg(Noise(size).rgb, size, {JCS_RGB, 3, 2, 2, progressive}), "", 1);
  };
  EXPECT_EQ(bytes(true) - bytes(false), Pixels(size) * 3);
}

TEST(Codec, ReducesOnlyLargeJpegFilesThatAreShrunkEnough) {
  const Image large({2100, 2000});
  const std::string jpeg = EncodeJpeg(large);
  for (const auto& [shrink, reduction] : {std::pair(0.5F, 1), {3.9F, 1}, {4, 2}, {15.9F, 4}, {100, 8}})
    EXPECT_EQ(ReductionFor(jpeg, "", shrink), reduction);
  EXPECT_EQ(ReductionFor(EncodePng(large), "", 100), 1);
  EXPECT_EQ(ReductionFor(EncodeJpeg(Image({1080, 1920})), "", 100), 1);
}

TEST(Codec, ReducedDecodingMovesNothing) {
  // Ramps so steep that a shift of one stored pixel changes a level by 2.
  Image waves({2103, 2005});
  const auto level = [](int at) { return static_cast<uint8_t>(20 + 2 * std::abs(at % 214 - 107)); };
  for (int y = 0; y < waves.size.height; ++y) {
    for (int x = 0; x < waves.size.width; ++x)
      std::ranges::copy(std::array{level(y), level(x), level(x)}, waves.at(y, x));
  }
  const std::string file = MakeJpeg(waves.rgb, waves.size, {});
  const Image whole = DecodeImage(file, "");
  Random random(3);
  const auto below = [&](int bound) { return static_cast<int>(random.Below(bound)); };
  for (int trial = 0; trial < 12; ++trial) {
    const Rect crop = {below(100), below(100), 1800 + below(100), 1800 + below(100)};
    const int side = 100 << trial % 3;
    const auto edit = [&](LazyImage photo) {
      if (trial % 2 == 1) photo.FlipHorizontally();
      if (trial % 4 >= 2) photo.Transpose();
      photo.Crop(crop);
      photo.Pad({2000, 2000}, 50, 70, std::nullopt);
      photo.Resize({side, side});
      return photo.ToImage().rgb;
    };
    const std::vector<uint8_t> reduced = edit(LazyImage(file, ""));
    const std::vector<uint8_t> exact = edit(LazyImage(whole));
    EXPECT_TRUE(reduced != exact) << "it was not reduced";
    // Rounding blurs the levels, so find the shift that best explains how they differ.
    for (const int step : {3, 3 * side}) {
      double along_slope = 0;
      double steepness = 0;
      for (int y = side / 10; y < side * 8 / 10; ++y) {
        for (int i = (y * side + side / 10) * 3; i < (y * side + side * 8 / 10) * 3; ++i) {
          const double slope = (exact[i + step] - exact[i - step]) / 2.0;
          along_slope += (reduced[i] - exact[i]) * slope;
          steepness += slope * slope;
        }
      }
      EXPECT_NEAR(along_slope / steepness * 2000 / side, 0, 0.4) << "stored pixels, in trial " << trial;
    }
  }
}

TEST(Codec, RefusesOtherFormatsByName) {
  EXPECT_THAT(DecodeError("RIFF1234WEBPVP8 "),
              AllOf(HasSubstr("cat.jpg"), HasSubstr("WebP"), HasSubstr("image-format")));
  EXPECT_THAT(DecodeError("II*\0abcd"s), HasSubstr("TIFF"));
  EXPECT_THAT(DecodeError("1234ftypheic"), HasSubstr("HEIC"));
  EXPECT_THAT(DecodeError("<html>"), HasSubstr("HTML page"));
  EXPECT_THAT(DecodeError("\n<!DOCTYPE HTML>"), HasSubstr("HTML page"));
  EXPECT_THAT(DecodeError("/9j/4AAQ"), HasSubstr("Base64"));
  EXPECT_THAT(DecodeError("\x10\x20\x30"), HasSubstr("raw pixels"));
  EXPECT_THAT(DecodeError(""), HasSubstr("empty"));
}

TEST(Codec, RefusesHugePicturesFromTheHeader) {
  std::string file = EncodeJpeg(Noise({8, 8}));
  file.replace(file.find("\xFF\xC0") + 5, 4, "\xF0\0\xF0\0"s);
  EXPECT_THAT(DecodeError(file), HasSubstr("image-too-large"));
}

TEST(Codec, RefusesFilesThatAreCutShort) {
  for (const std::string& file : OneOfEachFormat()) {
    for (size_t size = 8; size + 2 < file.size(); ++size) {
      ASSERT_THAT(DecodeError(file.substr(0, size)), HasSubstr("image-corrupt")) << file.substr(0, 3) << size;
    }
  }
  const std::string jpeg = EncodeJpeg(Noise({200, 20}));
  Image part;
  EXPECT_THAT(
      testing::ErrorText([&] { DecodeRegion(jpeg.substr(0, jpeg.size() - 50), "", {0, 0, 1, 1}, part); }),
      HasSubstr("cut short"));
}

TEST(Codec, DamagedFilesGiveAWholePictureOrAnError) {
  Random random(2);
  for (const std::string& file : OneOfEachFormat()) {
    for (int trial = 0; trial < 300; ++trial) {
      std::string damaged = file;
      damaged[random.Below(file.size())] ^= static_cast<char>(1 << random.Below(8));
      testing::ErrorText([&] {
        if (Pixels(ReadImageSize(damaged, "")) > 1'000'000) return;
        // What libgd makes of a damaged GIF can differ from one call to the next.
        if (!file.starts_with("GIF")) DecodeError(damaged);
        const Image image = DecodeUpright(damaged, "");
        EXPECT_EQ(image.rgb.size(), Pixels(ReadImageSize(damaged, "")) * 3);
      });
    }
  }
}

TEST(Orientation, TurnsPhotosUprightOnlyOnRequest) {
  const std::string plain = EncodeJpeg(Noise({2, 3}));
  const Image stored = DecodeImage(plain, "");
  // For each orientation, the stored pixels in the order in which a viewer shows them.
  const std::vector<std::string> shown = {"012345", "210543", "543210", "345012",
                                          "031425", "304152", "524130", "251403"};
  for (char value = 1; value <= 8; ++value) {
    const std::string big = "MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0"s + value + "\0\0"s;
    const std::string little = "II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0"s + value + "\0\0\0"s;
    for (const std::string& tiff : {big, little}) {
      const std::string file = std::string(plain).insert(2, "\xFF\xE1\0\x1E"s + "Exif\0\0"s + tiff);
      EXPECT_EQ(DecodeImage(file, ""), stored);
      const Image upright = DecodeUpright(file, "");
      ASSERT_EQ(upright.size, (value < 5 ? Size{2, 3} : Size{3, 2}));
      for (int i = 0; i < 18; ++i)
        EXPECT_EQ(upright.rgb[i], stored.rgb[(shown[value - 1][i / 3] - '0') * 3 + i % 3]);
      for (size_t size = 0; size < 30; ++size) EXPECT_EQ(ReadExifOrientation(file.substr(0, size)), 1);
    }
  }
}

}  // namespace
}  // namespace boxwright
