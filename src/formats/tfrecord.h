#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "storage/files.h"

// TFRecord files. Error codes: record-compressed, not-a-record-file, record-truncated,
// record-checksum, record-too-large.

namespace boxwright {

// A record is one protobuf message, and these end at 2 GiB.
inline constexpr int64_t kMaxRecordBytes = INT32_MAX;

// "train.record, record 7" for index 6: messages count from 1.
std::string RecordPlace(std::string_view path, int64_t index);

// Where each record starts. Reads and verifies only the headers. An empty file has no records.
std::vector<int64_t> ScanRecords(const std::string& path);

// The payload of the record at `offset`, with both checksums verified. `index`, from 0, is for
// messages. Opening an InputFile takes microseconds, so a data set need not keep its files open.
std::string ReadRecord(const InputFile& file, int64_t offset, int64_t index);

// The payload between its header and checksum, as it stands in a file.
std::string FrameRecord(std::string_view payload);

// The file appears at Commit, whole.
class RecordWriter {
 public:
  explicit RecordWriter(std::string path) : file_(std::move(path)) {}

  void Write(std::string_view payload) { file_.Write(FrameRecord(payload)); }
  void Commit() { file_.Commit(); }

 private:
  AtomicWriter file_;
};

}  // namespace boxwright
