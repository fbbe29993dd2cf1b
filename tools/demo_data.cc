// Writes a whole job into a folder: records of drawn shapes, a label map, a config and some photos.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <string>

#include "base/error.h"
#include "base/random.h"
#include "demo_config.h"
#include "formats/example.h"
#include "formats/tfrecord.h"
#include "imaging/codec.h"
#include "storage/files.h"
#include "storage/input_file.h"
#include "storage/writers.h"

namespace boxwright {
namespace {

constexpr int kTrainPictures = 1000;
constexpr int kTestPictures = 100;
constexpr int kPhotos = 8;
constexpr int kRecordSide = 192;
constexpr int kPhotoSide = 512;

struct Shape {
  const char* name;
  Colour colour;
  // Roughly the distance from the outline, negative inside. The shape's box runs from -1 to 1.
  float (*distance)(float y, float x);
};

constexpr std::array kShapes = {
    Shape{"disc", {225, 55, 50}, [](float y, float x) { return std::sqrt(y * y + x * x) - 1; }},
    Shape{"triangle",
          {50, 200, 70},
          [](float y, float x) { return std::max(y - 1, (2 * std::abs(x) - y - 1) * 0.45F); }},
    Shape{"cross",
          {55, 95, 235},
          [](float y, float x) {
            return std::max(std::max(std::abs(y), std::abs(x)) - 1,
                            std::min(std::abs(y), std::abs(x)) - 0.35F);
          }},
};

Colour Vary(Colour colour, float by, Random& random) {
  for (float& level : colour) level += random.Uniform(-by, by);
  return colour;
}

// A blend of four dull colours, with stripes and grain.
Image DrawBackground(int side, Random& random) {
  std::array<Colour, 4> corners{};
  for (Colour& corner : corners) {
    const float grey = random.Uniform(50, 210);
    corner = Vary({grey, grey, grey}, 30, random);
  }
  const float stripe_depth = random.Uniform(0, 18);
  const float stripes_down = random.Uniform(-60, 60);
  const float stripes_across = random.Uniform(-60, 60);
  Image image({side, side});
  for (int y = 0; y < side; ++y) {
    const float down = static_cast<float>(y) / static_cast<float>(side);
    for (int x = 0; x < side; ++x) {
      const float across = static_cast<float>(x) / static_cast<float>(side);
      const float texture =
          stripe_depth * std::sin(down * stripes_down + across * stripes_across) + random.Uniform(-6, 6);
      for (int c = 0; c < 3; ++c) {
        const float top = corners[0][c] + (corners[1][c] - corners[0][c]) * across;
        const float bottom = corners[2][c] + (corners[3][c] - corners[2][c]) * across;
        image.at(y, x)[c] = ToByte(top + (bottom - top) * down + texture);
      }
    }
  }
  return image;
}

void DrawShape(const Shape& shape, const Colour& colour, const Box& box, Image& image) {
  const Box pixels = ToPixels(box, image.size);
  const auto within = [](int pixel, float low, float length) {
    return (static_cast<float>(pixel) + 0.5F - low) / length * 2 - 1;
  };
  for (auto y = static_cast<int>(pixels.ymin); static_cast<float>(y) < pixels.ymax; ++y) {
    for (auto x = static_cast<int>(pixels.xmin); static_cast<float>(x) < pixels.xmax; ++x) {
      const float distance =
          shape.distance(within(y, pixels.ymin, pixels.height()), within(x, pixels.xmin, pixels.width()));
      const float cover = std::clamp(0.5F - distance * pixels.width() / 2, 0.F, 1.F);
      uint8_t* rgb = image.at(y, x);
      for (int c = 0; c < 3; ++c) rgb[c] = ToByte(std::lerp(static_cast<float>(rgb[c]), colour[c], cover));
    }
  }
}

Box DrawPlace(Random& random) {
  constexpr float kMargin = 0.01F;
  const float height = random.Uniform(0.2F, 0.45F);
  const float width = height * random.Uniform(0.85F, 1.15F);
  const float top = random.Uniform(kMargin, 1 - kMargin - height);
  const float left = random.Uniform(kMargin, 1 - kMargin - width);
  return {top, left, top + height, left + width};
}

// One to four shapes that do not overlap.
Example DrawExample(int side, const std::string& filename, Random random) {
  constexpr int kTries = 20;
  Example example = {
      .format = "jpeg", .filename = filename, .source_id = filename, .height = side, .width = side};
  Image image = DrawBackground(side, random);
  const size_t wanted = 1 + random.Below(4);
  for (int i = 0; i < kTries && example.boxes.size() < wanted; ++i) {
    const Box box = DrawPlace(random);
    if (std::ranges::any_of(example.boxes,
                            [&](const Box& other) { return IntersectionArea(box, other) > 0; }))
      continue;
    const size_t kind = random.Below(kShapes.size());
    DrawShape(kShapes[kind], Vary(kShapes[kind].colour, 35, random), box, image);
    example.boxes.push_back(box);
    example.class_texts.emplace_back(kShapes[kind].name);
    example.class_labels.push_back(static_cast<int64_t>(kind) + 1);
  }
  example.encoded_image = EncodeJpeg(image);
  return example;
}

Example DrawNumbered(int side, std::string_view set, int number) {
  const std::string filename = fmt::format("{}-{}.jpg", set, number);
  return DrawExample(side, filename, Random(Hash(filename)));
}

void WriteRecords(const std::string& folder, const std::string& set, int count) {
  RecordWriter writer(JoinPath(folder, set + ".record"));
  for (int number = 1; number <= count; ++number)
    writer.Write(SerializeExample(DrawNumbered(kRecordSide, set, number)));
  writer.Commit();
}

std::string LabelMapText() {
  std::string text;
  for (size_t i = 0; i < kShapes.size(); ++i) {
    text += fmt::format("item {{ id: {} name: \"{}\" }}\n", i + 1, kShapes[i].name);
  }
  return text;
}

// Our files have common names. An earlier demo is known by its label map, and may be written over.
void RefuseAnotherJob(const std::string& folder) {
  const std::string label_map = JoinPath(folder, "label_map.pbtxt");
  if (Exists(label_map) && ReadFile(label_map, 1 << 26) == LabelMapText()) return;
  for (const char* name : {"label_map.pbtxt", "pipeline.config", "train.record", "test.record"}) {
    if (!Exists(JoinPath(folder, name))) continue;
    throw Error("folder-in-use", JoinPath(folder, name), "the demo would write over this file",
                "Name a new folder.");
  }
}

void WriteJob(const std::string& folder) {
  const std::string photos = JoinPath(folder, "photos");
  RefuseAnotherJob(folder);
  MakeFolders(photos);
  WriteFile(JoinPath(folder, "label_map.pbtxt"), LabelMapText());
  WriteRecords(folder, "train", kTrainPictures);
  WriteRecords(folder, "test", kTestPictures);
  for (int number = 1; number <= kPhotos; ++number) {
    const Example photo = DrawNumbered(kPhotoSide, "shapes", number);
    WriteFile(JoinPath(photos, photo.filename), photo.encoded_image);
  }
  WriteFile(JoinPath(folder, "pipeline.config"), kDemoConfig);
  fmt::print("Drew {} training pictures, {} test pictures and {} photos in {}\n", kTrainPictures,
             kTestPictures, kPhotos, folder);
}

}  // namespace
}  // namespace boxwright

int main(int argc, char** argv) {
  if (argc != 2 || argv[1][0] == '-' || argv[1][0] == '\0') {
    fmt::print(stderr,
               "usage: boxwright-demo-data DIR\nWrites a small training job of drawn shapes into DIR.\n");
    return 2;
  }
  try {
    boxwright::WriteJob(argv[1]);
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 1;
  }
  return 0;
}
