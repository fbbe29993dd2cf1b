#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "storage/input_file.h"
#include "storage/system/scratch_file.h"
#include "storage/writers.h"

// TFRecord files. Error codes: not-a-record-file, record-truncated, record-checksum, record-too-large.

namespace boxwright {

// Room for a large photo with masks of floats.
inline constexpr int64_t kMaxRecordBytes = int64_t{256} << 20;

// "train.record, record 7" for index 6: messages count from 1.
std::string RecordPlace(std::string_view path, int64_t index);

// Where each record starts. Reads and verifies only the headers. An empty file has no records.
// Those before a fault are given before it is thrown.
void ScanRecords(const InputFile& file, const std::function<void(int64_t offset)>& take);

// Whether GZIP or ZLIB wraps the file.
bool IsCompressed(const InputFile& file);
// Appends what it wraps.
void Unpack(const InputFile& file, ScratchFile& plain);

// The payload of the record at `offset`, with both checksums verified. `index`, from 0, is for
// messages. Opening an InputFile takes microseconds, so a data set need not keep its files open.
std::string ReadRecord(const InputFile& file, int64_t offset, int64_t index);

// The room that the record at `offset` takes in the file. Reads and verifies only its header.
int64_t RecordBytes(const InputFile& file, int64_t offset, int64_t index);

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
