#include "formats/tfrecord.h"

#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <memory>

#include "base/error.h"
#include "formats/bytes.h"

namespace boxwright {
namespace {

constexpr int64_t kLengthBytes = 8;
constexpr int64_t kChecksumBytes = 4;
constexpr int64_t kHeaderBytes = kLengthBytes + kChecksumBytes;
constexpr const char* kReplaceIt = "copy the file again, or make it again from the photos";

// Photos do not shrink at all, and masks of floats about 200 times.
constexpr int64_t kMaxUnpackRatio = 500;
constexpr int64_t kUnpackChunk = 1 << 18;

bool IsHeader(std::string_view bytes) {
  return bytes.size() >= kHeaderBytes &&
         MaskedCrc(bytes.substr(0, kLengthBytes)) == LoadFixed<uint32_t>(bytes.substr(kLengthBytes));
}

// For a file that does not even start with a header.
[[noreturn]] void FailNotRecords(const InputFile& file) {
  const std::string start = file.Read(0, std::min<int64_t>(file.size(), 64));
  if (start.starts_with("version ") && start.contains("git-lfs")) {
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
  const std::string header = file.Read(offset, kHeaderBytes);
  if (!IsHeader(header)) {
    if (offset == 0) FailNotRecords(file);
    throw Error(
        "record-checksum", RecordPlace(file.path(), index),
        fmt::format("the header at byte {} does not match its checksum, so the file is damaged", offset),
        kReplaceIt);
  }
  if (LoadFixed<uint64_t>(header) > kMaxRecordBytes) {
    throw Error("record-too-large", RecordPlace(file.path(), index),
                fmt::format("the record is longer than {} MiB", kMaxRecordBytes >> 20),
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

int64_t RecordBytes(const InputFile& file, int64_t offset, int64_t index) {
  return kHeaderBytes + ReadHeader(file, offset, index) + kChecksumBytes;
}

void ScanRecords(const InputFile& file, const std::function<void(int64_t offset)>& take) {
  for (int64_t offset = 0, index = 0; offset < file.size(); ++index) {
    const int64_t bytes = RecordBytes(file, offset, index);
    take(offset);
    offset += bytes;
  }
}

bool IsCompressed(const InputFile& file) {
  const std::string start = file.Read(0, std::min(file.size(), kHeaderBytes));
  if (start.size() < 2 || IsHeader(start)) return false;
  const int first = static_cast<uint8_t>(start[0]);
  const bool is_zlib =
      (first & 0x8F) == Z_DEFLATED && (first * 256 + static_cast<uint8_t>(start[1])) % 31 == 0;
  return is_zlib || start.starts_with("\x1f\x8b");
}

void Unpack(const InputFile& file, ScratchFile& plain) {
  constexpr int kEitherWrapper = 32;
  z_stream stream{};
  if (inflateInit2(&stream, MAX_WBITS + kEitherWrapper) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_stream*)> owner(&stream, inflateEnd);
  const int64_t start = plain.size();
  std::string packed;
  std::string chunk(kUnpackChunk, '\0');
  int status = Z_OK;
  for (int64_t offset = 0; status != Z_STREAM_END || stream.avail_in > 0 || offset < file.size();) {
    // Files that were joined with `cat` follow one another.
    if (status == Z_STREAM_END) inflateReset(&stream);
    if (stream.avail_in == 0) {
      packed = file.Read(offset, std::min(kUnpackChunk, file.size() - offset));
      offset += std::ssize(packed);
      stream.next_in = reinterpret_cast<Bytef*>(packed.data());
      stream.avail_in = packed.size();
    }
    stream.next_out = reinterpret_cast<Bytef*>(chunk.data());
    stream.avail_out = chunk.size();
    status = inflate(&stream, Z_NO_FLUSH);
    if (status == Z_BUF_ERROR) {
      throw Error("record-truncated", file.path(), "the compressed file ends early; a copy was cut short",
                  kReplaceIt);
    }
    if (status != Z_OK && status != Z_STREAM_END)
      throw Error("record-checksum", file.path(), "the compressed file is damaged", kReplaceIt);
    const std::string_view unpacked(chunk.data(), chunk.size() - stream.avail_out);
    if (plain.size() == start && unpacked.size() >= kHeaderBytes && !IsHeader(unpacked)) FailNotRecords(file);
    plain.Append(unpacked);
    if (plain.size() - start > kMaxUnpackRatio * std::max(offset, kUnpackChunk)) {
      throw Error("record-too-large", file.path(),
                  fmt::format("the file unpacks to more than {} times its size", kMaxUnpackRatio),
                  "if it really holds photos, unpack it yourself");
    }
  }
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
