#include "formats/tfrecord.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "formats/bytes.h"

namespace boxwright {
namespace {

constexpr int64_t kLengthBytes = 8;
constexpr int64_t kChecksumBytes = 4;
constexpr int64_t kHeaderBytes = kLengthBytes + kChecksumBytes;
constexpr const char* kReplaceIt = "copy the file again, or make it again from the photos";

// For a file that does not even start with a header.
[[noreturn]] void FailNotRecords(const InputFile& file) {
  const std::string start = file.Read(0, std::min<int64_t>(file.size(), 64));
  if (start.starts_with("\x1f\x8b")) {
    throw Error("record-compressed", file.path(), "the file is compressed with GZIP",
                "unpack it: gzip -dc < FILE > plain.record");
  }
  if (start.starts_with("\x78\x01") || start.starts_with("\x78\x5e") || start.starts_with("\x78\x9c") ||
      start.starts_with("\x78\xda")) {
    throw Error("record-compressed", file.path(), "the file is compressed with ZLIB",
                "write it again without compression, or unpack it: pigz -dz < FILE > plain.record");
  }
  if (start.starts_with("version ") && start.find("git-lfs") != std::string::npos) {
    throw Error("not-a-record-file", file.path(), "this is a Git LFS pointer, not the TFRecord file itself",
                "run `git lfs pull` in its repository");
  }
  throw Error("not-a-record-file", file.path(),
              "this is not a TFRecord file: it does not start with a record",
              "give the .record or .tfrecord file, not a label map, photo, table or archive");
}

[[noreturn]] void FailTruncated(const InputFile& file, int64_t index) {
  throw Error("record-truncated", RecordPlace(file.path(), index),
              "the file ends in the middle of this record; a copy was cut short or its writer was not closed",
              kReplaceIt);
}

// The length of the payload, which is known to lie within the file.
int64_t ReadHeader(const InputFile& file, int64_t offset, int64_t index) {
  const int64_t left = file.size() - offset;
  if (left < kHeaderBytes) offset == 0 ? FailNotRecords(file) : FailTruncated(file, index);
  const std::string bytes = file.Read(offset, kHeaderBytes);
  const std::string_view header = bytes;
  if (MaskedCrc(header.substr(0, kLengthBytes)) != LoadFixed<uint32_t>(header.substr(kLengthBytes))) {
    if (offset == 0) FailNotRecords(file);
    throw Error(
        "record-checksum", RecordPlace(file.path(), index),
        fmt::format("the header at byte {} does not match its checksum, so the file is damaged", offset),
        kReplaceIt);
  }
  if (LoadFixed<uint64_t>(header) > kMaxRecordBytes) {
    throw Error("record-too-large", RecordPlace(file.path(), index), "the record is longer than 2 GiB",
                "store one encoded photo in each record");
  }
  const auto length = LoadFixed<int64_t>(header);
  if (kHeaderBytes + length + kChecksumBytes > left) FailTruncated(file, index);
  return length;
}

}  // namespace

std::string RecordPlace(std::string_view path, int64_t index) {
  return fmt::format("{}, record {}", path, index + 1);
}

std::vector<int64_t> ScanRecords(const std::string& path) {
  const InputFile file(path);
  std::vector<int64_t> offsets;
  for (int64_t offset = 0; offset < file.size();) {
    const int64_t length = ReadHeader(file, offset, std::ssize(offsets));
    offsets.push_back(offset);
    offset += kHeaderBytes + length + kChecksumBytes;
  }
  return offsets;
}

std::string ReadRecord(const InputFile& file, int64_t offset, int64_t index) {
  const int64_t length = ReadHeader(file, offset, index);
  std::string payload = file.Read(offset + kHeaderBytes, length + kChecksumBytes);
  const auto checksum = LoadFixed<uint32_t>(std::string_view(payload).substr(length));
  payload.resize(length);
  if (MaskedCrc(payload) != checksum) {
    throw Error("record-checksum", RecordPlace(file.path(), index),
                "the record does not match its checksum, so the file is damaged", kReplaceIt);
  }
  return payload;
}

std::string FrameRecord(std::string_view payload) {
  std::string record = FixedBytes<uint64_t>(payload.size());
  record.reserve(kHeaderBytes + payload.size() + kChecksumBytes);
  record += FixedBytes(MaskedCrc(record));
  record += payload;
  record += FixedBytes(MaskedCrc(payload));
  return record;
}

}  // namespace boxwright
