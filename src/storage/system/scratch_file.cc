#include "storage/system/scratch_file.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <cstdio>

#include "storage/system/calls.h"
#include "storage/system/environment.h"

namespace boxwright {
namespace {

struct statfs FileSystemOf(const Descriptor& file, const std::string& path) {
  struct statfs system{};
  if (fstatfs(file.get(), &system) != 0) calls::Fail(path, "examine the disk");
  return system;
}

}  // namespace

ScratchFile::ScratchFile() : folder_(FirstSetting({"TMPDIR"})) {
  if (folder_.empty()) folder_ = P_tmpdir;
  const std::string path = calls::TemporaryIn(folder_);
  descriptor_ = calls::Open(path, O_RDWR | O_CREAT | O_EXCL, folder_,
                            "create a file in the temporary folder (TMPDIR)", 0600);
  if (unlink(path.c_str()) != 0) calls::Fail(path, "remove it");
}

void ScratchFile::Append(std::string_view bytes) {
  calls::WriteAll(descriptor_, bytes, folder_);
  size_ += std::ssize(bytes);
}

void ScratchFile::WriteAt(int64_t offset, std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(pwrite(descriptor_.get(), bytes.data(), bytes.size(), offset));
    if (count < 0) calls::Fail(folder_, "write the file");
    bytes.remove_prefix(count);
    offset += count;
  }
}

void ScratchFile::ReadAt(int64_t offset, std::span<char> out) const {
  calls::ReadAll(descriptor_, 0, offset, out, folder_);
}

int64_t ScratchFile::FreeBytes() const {
  const struct statfs system = FileSystemOf(descriptor_, folder_);
  return static_cast<int64_t>(system.f_bavail) * system.f_frsize;
}

bool ScratchFile::IsInMemory() const { return FileSystemOf(descriptor_, folder_).f_type == TMPFS_MAGIC; }

Descriptor ScratchFile::Duplicate(const std::string& name) const {
  const int number = fcntl(descriptor_.get(), F_DUPFD_CLOEXEC, 0);
  if (number < 0) calls::Fail(name, "open the file");
  return Descriptor(number);
}

}  // namespace boxwright
