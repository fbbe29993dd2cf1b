#include "check/pictures.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <regex>

#include "base/text.h"
#include "data/input_pipeline.h"
#include "engine/pictures.h"
#include "formats/example.h"
#include "imaging/codec.h"
#include "imaging/drawing.h"
#include "models/backbones/backbone.h"
#include "storage/files.h"
#include "storage/writers.h"

namespace boxwright::check {
namespace {

constexpr int64_t kSamples = 12;
constexpr int kLargestSide = 1280;

int64_t DrawSamples(const DataSet& set, const ModelSettings& model, const std::string& folder,
                    ThreadPool& pool) {
  const PixelScaling scaling = ScalingOf(model.backbone());
  std::vector<std::string> pictures;
  // What keeps records from being read has been reported.
  Tally().Attempt([&] {
    InputPipeline pipeline(set.input(), model.resizer, scaling, 0);
    Batch batch;
    for (int64_t position = 0; position < std::min(kSamples, pipeline.length().value_or(kSamples));
         ++position) {
      if (!Tally().Attempt([&] { pipeline.Read(position, 1, pool, batch); }) || batch.samples.empty())
        continue;
      Image picture = batch.Picture(0, scaling);
      DrawObjects(batch.samples[0].objects, set.input().label_map.value_or(LabelMap()), picture);
      pictures.push_back(EncodeJpeg(picture));
    }
  });
  int64_t drawn = 0;
  for (const std::string& picture : pictures)
    WriteFile(JoinPath(folder, fmt::format("{}-sample-{:02}.jpg", set.name(), ++drawn)), picture);
  return drawn;
}

// The boxes as the record has them, numbered as the findings number them.
Image AsStored(const RecordIndex::Record& record) {
  const Example example = ParseExample(record.bytes, record.where);
  Image picture = Shrunk(DecodeImage(example.encoded_image, record.where), kLargestSide);
  std::vector<LabelledBox> boxes;
  for (size_t i = 0; i < example.boxes.size(); ++i) {
    const Box& box = example.boxes[i];
    if (!std::isfinite(box.area())) continue;
    const Box ordered = {std::min(box.ymin, box.ymax), std::min(box.xmin, box.xmax),
                         std::max(box.ymin, box.ymax), std::max(box.xmin, box.xmax)};
    std::string name = example.class_labels.empty() ? "" : fmt::format("id {}", example.class_labels[i]);
    if (!example.class_texts.empty()) name = Shown(example.class_texts[i]);
    boxes.push_back(
        {Clip(ordered, {0, 0, 1, 1}), static_cast<int>(i + 1), fmt::format("{}: {}", i + 1, name)});
  }
  DrawBoxes(boxes, picture);
  return picture;
}

}  // namespace

int64_t DrawPictures(DataSet& set, const ModelSettings& model, const std::string& folder, ThreadPool& pool,
                     const Observer& observer) {
  // Those of an earlier check would show faults that have been mended.
  const std::regex ours(set.name() + R"(-(sample-\d\d|record-\d+-[a-z-]+)\.jpg)");
  for (const std::string& name : ListFolder(folder)) {
    if (std::regex_match(name, ours)) Remove(JoinPath(folder, name));
  }
  int64_t drawn = DrawSamples(set, model, folder, pool);
  for (const auto& [number, code] : set.survey().faulty) {
    if (observer.ShouldStop()) break;
    Image picture;
    if (!Tally().Attempt([&] { picture = AsStored(set.Index().Read(number)); })) continue;
    WriteFile(JoinPath(folder, fmt::format("{}-record-{}-{}.jpg", set.name(), number + 1, code)),
              EncodeJpeg(picture));
    ++drawn;
  }
  return drawn;
}

}  // namespace boxwright::check
