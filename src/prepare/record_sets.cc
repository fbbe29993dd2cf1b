#include "prepare/record_sets.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <span>
#include <utility>

#include "formats/example.h"
#include "formats/tfrecord.h"
#include "imaging/codec.h"
#include "imaging/exif.h"
#include "imaging/lazy_image.h"
#include "imaging/photo_files.h"
#include "imaging/transcode.h"
#include "prepare/meter.h"
#include "storage/files.h"
#include "storage/input_file.h"
#include "storage/writers.h"

namespace boxwright {
namespace {

// Records are made a batch at a time, which ends once it is this large and has one for each thread.
constexpr int64_t kBatchBytes = 8 << 20;
constexpr int64_t kBytesPerBox = 64;
constexpr int kShrunkQuality = 92;

void Shrink(int largest_side, const std::string& where, Example& example) {
  LazyImage view(example.encoded_image, where);
  const Size size = WithinSide(view.size(), largest_side);
  const float share = static_cast<float>(Pixels(size)) / static_cast<float>(Pixels(view.size()));
  view.Resize(size, ResizeMethod::kArea);
  example.encoded_image = EncodeJpeg(view.ToImage(), kShrunkQuality);
  example.height = size.height;
  example.width = size.width;
  for (float& area : example.areas) area *= share;
}

std::string RecordOf(const SoundPhoto& photo, const RecordSet& set, const std::vector<RecordClass>& classes) {
  std::string bytes = ReadFile(photo.path, kMaxPhotoFileBytes);
  if (DigestOf(bytes) != photo.digest)
    throw Error("file-changed", photo.path, "the photo changed while it was being converted",
                "Run this again.");
  Example example = {.encoded_image = Transcode(std::move(bytes), photo.path),
                     .filename = photo.name,
                     .source_id = photo.name,
                     .height = photo.size.height,
                     .width = photo.size.width};
  const bool has_groups = std::ranges::any_of(photo.marks, &Mark::is_group_of);
  for (const Mark& mark : photo.marks) {
    example.boxes.push_back(mark.box);
    example.class_texts.push_back(classes[mark.label].text);
    example.class_labels.push_back(classes[mark.label].id);
    example.is_crowd.push_back(mark.is_crowd ? 1 : 0);
    example.difficult.push_back(mark.is_difficult ? 1 : 0);
    example.areas.push_back(mark.area);
    if (has_groups) example.group_of.push_back(mark.is_group_of ? 1 : 0);
  }
  if (set.Shrinks(photo)) Shrink(set.largest_side.value(), photo.path, example);
  example.format = IsPng(example.encoded_image) ? "png" : "jpeg";
  const std::string payload = SerializeExample(example);
  if (std::ssize(payload) > kMaxRecordBytes) {
    throw Error(
        "record-too-large", photo.path,
        fmt::format("its record would have {} bytes, and the limit is {}", payload.size(), kMaxRecordBytes),
        "Save the photo as JPEG, scale it down, or cut it into tiles.");
  }
  return FrameRecord(payload);
}

size_t BatchSize(std::span<const SoundPhoto* const> photos, size_t threads) {
  size_t size = 0;
  for (int64_t bytes = 0; size < photos.size() && (bytes < kBatchBytes || size % threads != 0); ++size)
    bytes += photos[size]->record_bytes + kBytesPerBox * std::ssize(photos[size]->marks);
  return size;
}

bool IsShardEnding(std::string_view ending) {
  return std::ranges::equal(ending, std::string_view("-00000-of-00000"), {}, [](unsigned char c) {
    return std::isdigit(c) != 0 ? '0' : static_cast<char>(c);
  });
}

}  // namespace

bool RecordSet::Shrinks(const SoundPhoto& photo) const {
  return largest_side && 2 * std::max(photo.size.height, photo.size.width) > 3 * *largest_side;
}

std::vector<std::string> RecordSet::Files() const {
  if (!shards) return {path};
  std::vector<std::string> files;
  files.reserve(*shards);
  for (int i = 0; i < *shards; ++i) files.push_back(fmt::format("{}-{:05}-of-{:05}", path, i, *shards));
  return files;
}

void WriteRecords(const RecordSet& set, const std::vector<RecordClass>& classes, StagedFiles& staged,
                  ThreadPool& pool, Observer& observer) {
  Meter meter(observer, "writing " + BaseName(set.path), std::ssize(set.photos));
  const std::vector<std::string> files = set.Files();
  for (size_t shard = 0; shard < files.size(); ++shard) {
    std::vector<const SoundPhoto*> photos;
    for (size_t i = shard; i < set.photos.size(); i += files.size()) photos.push_back(set.photos[i]);
    AtomicWriter writer(staged.Stage(files[shard]));
    for (std::span rest(photos); !rest.empty();) {
      std::vector<std::string> records(BatchSize(rest, pool.size()));
      meter.ForEach(pool, std::ssize(records),
                    [&](int64_t i) { records[i] = RecordOf(*rest[i], set, classes); });
      for (const std::string& record : records) writer.Write(record);
      rest = rest.subspan(records.size());
    }
    writer.Commit();
  }
}

std::vector<std::string> FindStaleFiles(const RecordSet& set) {
  const std::string name = BaseName(set.path);
  const std::vector<std::string> own = set.Files();
  std::vector<std::string> stale;
  for (const std::string& other : ListFolder(ParentFolder(set.path))) {
    if (!other.starts_with(name)) continue;
    const std::string ending = other.substr(name.size());
    const std::string path = set.path + ending;
    if ((ending.empty() || IsShardEnding(ending)) && !std::ranges::binary_search(own, path) &&
        !IsFolder(path))
      stale.push_back(path);
  }
  return stale;
}

DataSetSummary Summarise(const RecordSet& set, const std::vector<RecordClass>& classes,
                         const LabelMap& labels) {
  DataSetSummary summary = {
      set.shards ? fmt::format("{}-{:?>5}-of-{:05}", set.path, "", *set.shards) : set.path,
      std::ssize(set.photos)};
  std::map<int, int64_t> counts;
  for (const SoundPhoto* photo : set.photos) {
    summary.boxes += std::ssize(photo->marks);
    for (const Mark& mark : photo->marks) ++counts[classes[mark.label].id];
  }
  for (const auto& [id, count] : counts) summary.boxes_per_class.emplace_back(labels.NameOf(id), count);
  return summary;
}

}  // namespace boxwright
