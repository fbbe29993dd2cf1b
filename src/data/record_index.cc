#include "data/record_index.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "formats/bytes.h"
#include "formats/tfrecord.h"
#include "storage/files.h"
#include "storage/writers.h"

namespace boxwright {
namespace {

constexpr int64_t kMostRecordsAhead = 256;
constexpr int64_t kFilesAhead = 16;
constexpr int64_t kOffsetsAtOnce = 1 << 16;

// So that a thousand small shards do not each wait for their first bytes.
void PrefetchStarts(std::span<const std::string> paths) {
  for (const std::string& path : paths.first(std::min<size_t>(paths.size(), kFilesAhead))) {
    // A fault is reported when the file's turn comes.
    if (IsCloudPath(path)) Tally().Attempt([&] { PrefetchStart(path, CloudReadAheadBytes() / kFilesAhead); });
  }
}

}  // namespace

Finding NoRecords(std::span<const std::string> paths, Severity severity) {
  return {severity, "input-empty", fmt::to_string(fmt::join(paths, ", ")), "there are no records",
          "Write the records again, and see that the script finds the photos and their labels."};
}

RecordIndex::RecordIndex(std::span<const std::string> patterns) {
  for (const std::string& pattern : patterns) {
    const std::vector<std::string> paths = Glob(pattern);
    if (paths.empty()) {
      throw Error("input-not-found", pattern, "no file matches this input_path",
                  "Correct the path. For shards, write a pattern such as train.record-*-of-00010.");
    }
    for (size_t i = 0; i < paths.size(); ++i) Add(std::span(paths).subspan(i));
  }
  if (offsets_.empty()) throw Error({NoRecords(patterns, Severity::kError)});
}

RecordIndex::RecordIndex(std::span<const std::string> paths, Tally& faults) {
  std::vector<std::string> empty;
  for (size_t i = 0; i < paths.size(); ++i) {
    const bool is_sound = faults.Attempt([&] {
      Add(paths.subspan(i));
      if (files_.back().first_record == size()) empty.push_back(paths[i]);
    });
    if (!is_sound) ThrowIfCloudFault(faults.Grouped());
  }
  // Writers leave empty shards when there are few photos, but so does a failed upload.
  const Severity severity = offsets_.empty() ? Severity::kError : Severity::kWarning;
  for (const std::string& path : empty) faults.Add(NoRecords({&path, 1}, severity));
}

void RecordIndex::Add(std::span<const std::string> paths) {
  PrefetchStarts(paths);
  InputFile stored(paths.front());
  const auto take = [&](int64_t offset) { offsets_.push_back(offset); };
  if (IsCompressed(stored)) {
    ScratchFile& scratch = scratch_ ? *scratch_ : scratch_.emplace();
    const int64_t start = scratch.size();
    Unpack(stored, scratch);
    const Range unpacked = {start, scratch.size()};
    return ScanRecords(Open(files_.emplace_back(stored.path(), size(), unpacked, unpacked.size())), take);
  }
  File& file = AddPlain(stored, size());
  ScanRecords(file.in_cloud ? *file.in_cloud : stored, take);
  if (file.in_cloud) file.in_cloud->StopReadingAhead();
}

RecordIndex::File& RecordIndex::AddPlain(InputFile& stored, int64_t first_record) {
  File& file = files_.emplace_back(stored.path(), first_record, std::nullopt, stored.size());
  if (IsCloudPath(file.path)) {
    cloud_bytes_ += file.size;
    file.in_cloud = std::move(stored);
  }
  return file;
}

InputFile RecordIndex::Open(const File& file) const {
  if (!file.unpacked) return InputFile(file.path);
  return {file.path, scratch_.value(), file.unpacked->begin, file.unpacked->size()};
}

const RecordIndex::File& RecordIndex::FileOf(int64_t number) const {
  return *std::prev(std::ranges::upper_bound(files_, number, {}, &File::first_record));
}

int64_t RecordIndex::RecordsBefore(int64_t files) const {
  return files < std::ssize(files_) ? files_[files].first_record : size();
}

int64_t RecordIndex::Bytes(int64_t number) const {
  const bool is_last = number + 1 == size() || offsets_[number + 1] == 0;
  return (is_last ? FileOf(number).size : offsets_[number + 1]) - offsets_[number];
}

RecordIndex::Record RecordIndex::Read(int64_t number) const {
  const File& file = FileOf(number);
  const int64_t index = number - file.first_record;
  Prefetch(number);
  const auto read = [&](const InputFile& input) { return ReadRecord(input, offsets_[number], index); };
  return {RecordPlace(file.path, index), file.in_cloud ? read(*file.in_cloud) : read(Open(file))};
}

int64_t RecordIndex::RecordsAhead() const {
  if (cloud_bytes_ == 0) return 0;
  return std::clamp<int64_t>(CloudReadAheadBytes() / DivideUp(cloud_bytes_, size()), 1, kMostRecordsAhead);
}

void RecordIndex::Prefetch(int64_t number) const {
  if (const File& file = FileOf(number); file.in_cloud)
    file.in_cloud->Prefetch({offsets_[number], offsets_[number] + Bytes(number)});
}

void RecordIndex::PrefetchFrom(int64_t number) const {
  if (cloud_bytes_ == 0) return;
  int64_t left = CloudReadAheadBytes();
  // From a round offset, or each record would add a small request.
  const int64_t step = left / kFilesAhead;
  int64_t offset = offsets_[number] / step * step;
  const std::span files(&FileOf(number), &files_.back() + 1);
  for (const File& file : files.first(std::min<size_t>(files.size(), kFilesAhead))) {
    if (file.in_cloud) file.in_cloud->Prefetch({offset, offset + left / step * step});
    left -= file.size - std::exchange(offset, 0);
    if (left <= 0) return;
  }
}

bool RecordIndex::IsWorthSaving() const { return cloud_bytes_ > 0 && !scratch_; }

// After the fingerprint come pieces of offsets, each with its checksum. A file's first record is at 0.
void RecordIndex::Save(const std::string& fingerprint, const std::string& path) const {
  AtomicWriter out(path);
  out.Write(fingerprint + FixedBytes(size()));
  for (int64_t first = 0; first < size(); first += kOffsetsAtOnce) {
    const std::vector<int64_t> piece(offsets_.begin() + first,
                                     offsets_.begin() + std::min(first + kOffsetsAtOnce, size()));
    out.Write(BytesOf(std::span(piece)));
    out.Write(FixedBytes(MaskedCrc(BytesOf(std::span(piece)))));
  }
  out.Commit();
}

std::optional<RecordIndex> RecordIndex::Load(std::span<const std::string> paths,
                                             const std::string& fingerprint, const std::string& path) {
  constexpr int64_t kOffsetBytes = sizeof(int64_t);
  constexpr int64_t kChecksumBytes = sizeof(uint32_t);
  const InputFile in(path);
  int64_t at = std::ssize(fingerprint) + kOffsetBytes;
  if (in.size() < at || in.Read(0, std::ssize(fingerprint)) != fingerprint) return std::nullopt;
  const auto count = LoadFixed<int64_t>(in.Read(at - kOffsetBytes, kOffsetBytes));
  if (count <= 0 || count > in.size() ||
      in.size() != at + count * kOffsetBytes + DivideUp(count, kOffsetsAtOnce) * kChecksumBytes)
    return std::nullopt;
  RecordIndex index;
  while (index.size() < count) {
    std::vector<int64_t> piece(std::min(kOffsetsAtOnce, count - index.size()));
    in.Read(at, WritableBytes(std::span(piece)));
    at += std::ssize(piece) * kOffsetBytes + kChecksumBytes;
    if (in.Read(at - kChecksumBytes, kChecksumBytes) != FixedBytes(MaskedCrc(BytesOf(std::span(piece)))))
      return std::nullopt;
    index.offsets_.insert(index.offsets_.end(), piece.begin(), piece.end());
  }
  auto first = index.offsets_.begin();
  for (const std::string& one : paths) {
    InputFile stored(one);
    stored.StopReadingAhead();
    if (index.AddPlain(stored, first - index.offsets_.begin()).size == 0) continue;
    if (first == index.offsets_.end()) return std::nullopt;
    first = std::find(first + 1, index.offsets_.end(), 0);
  }
  return index;
}

}  // namespace boxwright
