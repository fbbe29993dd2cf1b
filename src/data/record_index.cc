#include "data/record_index.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/error.h"
#include "formats/tfrecord.h"
#include "storage/files.h"

namespace boxwright {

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
    for (const std::string& path : paths) Add(path);
  }
  if (offsets_.empty()) throw Error({NoRecords(patterns, Severity::kError)});
}

RecordIndex::RecordIndex(std::span<const std::string> paths, Tally& faults) {
  std::vector<std::string> empty;
  for (const std::string& path : paths) {
    faults.Attempt([&] {
      Add(path);
      if (files_.back().first_record == size()) empty.push_back(path);
    });
  }
  // Writers leave empty shards when there are few photos, but so does a failed upload.
  const Severity severity = offsets_.empty() ? Severity::kError : Severity::kWarning;
  for (const std::string& path : empty) faults.Add(NoRecords({&path, 1}, severity));
}

void RecordIndex::Add(const std::string& path) {
  File file = {path, size()};
  if (const InputFile stored(path); IsCompressed(stored)) {
    ScratchFile& scratch = scratch_ ? *scratch_ : scratch_.emplace();
    const int64_t start = scratch.size();
    Unpack(stored, scratch);
    file.unpacked = {start, scratch.size()};
  }
  const InputFile plain = Open(file);
  file.size = plain.size();
  files_.push_back(std::move(file));
  ScanRecords(plain, [&](int64_t offset) { offsets_.push_back(offset); });
}

InputFile RecordIndex::Open(const File& file) const {
  if (!file.unpacked) return InputFile(file.path);
  return scratch_.value().Part(file.path, file.unpacked->begin, file.unpacked->size());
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
  return {RecordPlace(file.path, index), ReadRecord(Open(file), offsets_[number], index)};
}

}  // namespace boxwright
