#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/arithmetic.h"
#include "base/tally.h"
#include "storage/input_file.h"
#include "storage/system/scratch_file.h"

namespace boxwright {

Finding NoRecords(std::span<const std::string> paths, Severity severity);

// The records of several files, numbered through. It holds 8 bytes a record and keeps no local file open.
// Compressed files are unpacked into a scratch file, since they cannot be read out of order.
class RecordIndex {
 public:
  struct Record {
    std::string where;  // "train.record, record 7".
    std::string bytes;
  };

  // Each pattern must match a file, and the files together must hold a record.
  explicit RecordIndex(std::span<const std::string> patterns);
  // Goes on past the faults of files, with the records that come before them.
  RecordIndex(std::span<const std::string> paths, Tally& faults);

  int64_t size() const { return std::ssize(offsets_); }
  // The number of records in the first `files` files.
  int64_t RecordsBefore(int64_t files) const;
  // As it is stored, without reading it.
  int64_t Bytes(int64_t number) const;
  // What the compressed files take of the temporary folder.
  int64_t UnpackedBytes() const { return scratch_ ? scratch_->size() : 0; }
  // Any number of threads may read at once.
  Record Read(int64_t number) const;

  // How many records a reader should keep prefetched: 0 unless some are in a bucket.
  int64_t RecordsAhead() const;
  void Prefetch(int64_t number) const;
  // For a reader that takes them in order: this one and many after it, in few requests.
  void PrefetchFrom(int64_t number) const;

  // Finding the records in a bucket takes a download of them all, which these spare a later run.
  bool IsWorthSaving() const;
  void Save(const std::string& fingerprint, const std::string& path) const;
  // None if the file is damaged, or has another fingerprint.
  static std::optional<RecordIndex> Load(std::span<const std::string> paths, const std::string& fingerprint,
                                         const std::string& path);

 private:
  struct File {
    std::string path;
    int64_t first_record = 0;
    std::optional<Range> unpacked;
    int64_t size = 0;
    std::optional<InputFile>
        in_cloud;  // Opening it again would take a request, and might find another version.
  };

  RecordIndex() = default;

  // The first of `paths`. The others come next.
  void Add(std::span<const std::string> paths);
  // Takes `stored` over if it is in a bucket.
  File& AddPlain(InputFile& stored, int64_t first_record);
  const File& FileOf(int64_t number) const;
  InputFile Open(const File& file) const;

  std::vector<File> files_;
  std::deque<int64_t> offsets_;  // A vector would take three times the memory while it grows.
  std::optional<ScratchFile> scratch_;
  int64_t cloud_bytes_ = 0;
};

}  // namespace boxwright
