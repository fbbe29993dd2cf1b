#include "storage/writers.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/error.h"
#include "storage/files.h"
#include "storage/gcs/appender.h"
#include "storage/gcs/changes.h"
#include "storage/system/calls.h"

namespace boxwright {
namespace {

constexpr size_t kWriteBufferBytes = size_t{1} << 18;

}  // namespace

AtomicWriter::AtomicWriter(std::string path) : path_(std::move(path)) {
  if (IsCloudPath(path_)) {
    remote_ = std::make_unique<gcs::Writer>(gcs::Address(path_));
    return;
  }
  // A rename would replace even a device.
  if (struct stat status{}; stat(calls::Local(path_), &status) == 0) calls::RequireRegular(path_, status);
  temporary_ = calls::TemporaryIn(ParentFolder(path_));
  descriptor_ = calls::Open(temporary_, O_WRONLY | O_CREAT | O_EXCL, path_, "create the file");
}

AtomicWriter::~AtomicWriter() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void AtomicWriter::Write(std::string_view bytes) {
  if (remote_) return remote_->Write(bytes);
  if (buffer_.size() + bytes.size() > kWriteBufferBytes) Flush();
  if (bytes.size() > kWriteBufferBytes) {
    calls::WriteAll(descriptor_, bytes, path_);
  } else {
    buffer_ += bytes;
  }
}

void AtomicWriter::Flush() {
  calls::WriteAll(descriptor_, buffer_, path_);
  buffer_.clear();
}

void AtomicWriter::Commit() {
  if (remote_) return remote_->Commit();
  Flush();
  // Network file systems report a full disk as late as this.
  if (fsync(descriptor_.get()) != 0 || close(descriptor_.Release()) != 0)
    calls::Fail(path_, "write the file");
  Rename(temporary_, path_);
  temporary_.clear();
  const Descriptor folder =
      calls::Open(ParentFolder(path_), O_RDONLY | O_DIRECTORY, path_, "open its folder");
  // EINVAL: this file system has nothing to flush for a folder.
  if (fsync(folder.get()) != 0 && errno != EINVAL) calls::Fail(path_, "flush its folder");
}

void WriteFile(const std::string& path, std::string_view bytes) {
  AtomicWriter file(path);
  file.Write(bytes);
  file.Commit();
}

void RemoveTemporaries(const std::string& folder) {
  if (IsCloudPath(folder)) return;
  for (const std::string& name : ListFolder(folder)) {
    if (name.starts_with(calls::kTemporaryPrefix)) Remove(JoinPath(folder, name));
  }
}

AppendWriter::AppendWriter(std::string path) : path_(std::move(path)) {
  if (IsCloudPath(path_)) {
    remote_ = std::make_shared<gcs::Appender>(gcs::Address(path_));
  } else {
    descriptor_ = calls::Open(path_, O_WRONLY | O_CREAT | O_APPEND, path_, "open the file");
  }
}

void AppendWriter::Flush() {
  if (remote_) remote_->Flush();
}

bool AppendWriter::IsFull() const { return remote_ && remote_->IsLong(); }

void AppendWriter::Append(std::string_view bytes) {
  if (remote_) return remote_->Append(bytes);
  const int64_t size = calls::RegularFileSize(descriptor_, path_);
  try {
    calls::WriteAll(descriptor_, bytes, path_);
  } catch (const Error&) {
    if (ftruncate(descriptor_.get(), size) != 0) calls::Fail(path_, "take back a failed write");
    throw;
  }
}

}  // namespace boxwright
