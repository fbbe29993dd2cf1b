#include "data/record_index.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/error.h"
#include "formats/tfrecord.h"
#include "storage/files.h"

namespace boxwright {

RecordIndex::RecordIndex(std::span<const std::string> patterns) {
  for (const std::string& pattern : patterns) {
    const std::vector<std::string> paths = Glob(pattern);
    if (paths.empty()) {
      throw Error("input-not-found", pattern, "no file matches this input_path",
                  "Correct the path. For shards, write a pattern such as train.record-*-of-00010.");
    }
    for (const std::string& path : paths) {
      const std::vector<int64_t> offsets = ScanRecords(path);
      files_.push_back({path, size()});
      offsets_.insert(offsets_.end(), offsets.begin(), offsets.end());
    }
  }
  if (offsets_.empty()) {
    throw Error("input-empty", fmt::to_string(fmt::join(patterns, ", ")), "there are no records",
                "Write the records again, and see that the script finds the photos and their labels.");
  }
  offsets_.shrink_to_fit();
}

RecordIndex::Record RecordIndex::Read(int64_t number) const {
  const File& file = *std::prev(std::ranges::upper_bound(files_, number, {}, &File::first_record));
  const int64_t index = number - file.first_record;
  return {RecordPlace(file.path, index), ReadRecord(InputFile(file.path), offsets_[number], index)};
}

}  // namespace boxwright
