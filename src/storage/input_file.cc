#include "storage/input_file.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/pages.h"
#include "storage/cloud.h"
#include "storage/gcs/folders.h"
#include "storage/gcs/reader.h"
#include "storage/system/calls.h"
#include "storage/system/path.h"

namespace boxwright {
namespace {

[[noreturn]] void FailTooLarge(const std::string& path, int64_t size, int64_t max_bytes) {
  throw Error("file-too-large", path,
              fmt::format("the file has {} bytes, and the limit for its kind is {}", size, max_bytes),
              "check that this is the file you meant");
}

}  // namespace

InputFile::InputFile(std::string path) : path_(std::move(path)) {
  if (!IsCloudPath(path_)) {
    descriptor_ = calls::Open(path_, O_RDONLY, path_, "open the file");
    size_ = calls::RegularFileSize(descriptor_, path_);
    return;
  }
  const std::shared_ptr<const gcs::Pinned> object = gcs::Pin(gcs::Address(path_));
  if (object->version.is_gzipped) {
    ScratchFile plain;
    gcs::ReadWhole(object->address, [&](std::string_view piece) { plain.Append(piece); });
    *this = InputFile(path_, plain, 0, plain.size());
  } else {
    remote_ = std::make_shared<gcs::Reader>(object);
    size_ = object->version.size;
  }
  generation_ = object->version.generation;
}

InputFile::InputFile(std::string name, const ScratchFile& whole, int64_t start, int64_t size)
    : path_(std::move(name)), descriptor_(whole.Duplicate(path_)), start_(start), size_(size) {}

int64_t InputFile::ModificationTime() const {
  if (generation_ != 0) return generation_;
  const timespec time = calls::StatusOf(descriptor_, path_).st_mtim;
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

void InputFile::Read(int64_t offset, std::span<char> out) const {
  if (!remote_) return calls::ReadAll(descriptor_, start_, offset, out, path_);
  if (offset < 0 || std::ssize(out) > size_ - offset) calls::FailTruncated(path_, offset, std::ssize(out));
  remote_->Read(offset, out);
}

void InputFile::Prefetch(Range bytes) const {
  if (remote_) remote_->Prefetch(bytes);
}

void InputFile::StopReadingAhead() {
  if (remote_) remote_->StopReadingAhead();
}

std::string InputFile::Read(int64_t offset, int64_t size) const {
  if (offset < 0 || size < 0 || size > size_ - offset) calls::FailTruncated(path_, offset, size);
  std::string bytes;
  bytes.reserve(size);
  PreferHugePages(bytes.data(), size);
  bytes.resize(size);
  Read(offset, bytes);
  return bytes;
}

void PrefetchStart(const std::string& path, int64_t bytes) {
  const gcs::Address address(path);
  if (const std::optional<gcs::Version> version = gcs::VersionInLastGlob(address);
      version && !version->is_gzipped)
    gcs::Cache::Get().Prefetch(std::make_shared<gcs::Pinned>(address, *version), {0, bytes});
}

std::string ReadFile(const std::string& path, int64_t max_bytes) {
  if (IsCloudPath(path)) {
    std::string bytes;
    gcs::ReadWhole(gcs::Address(path), [&](std::string_view piece) {
      const int64_t size = std::ssize(bytes) + std::ssize(piece);
      if (size > max_bytes)
        FailTooLarge(path, std::max(size, gcs::Pin(gcs::Address(path))->version.size), max_bytes);
      bytes += piece;
    });
    return bytes;
  }
  const InputFile file(path);
  if (file.size() > max_bytes) FailTooLarge(path, file.size(), max_bytes);
  return file.Read(0, file.size());
}

}  // namespace boxwright
