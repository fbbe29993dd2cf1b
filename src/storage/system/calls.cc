#include "storage/system/calls.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <random>
#include <system_error>

#include "base/error.h"
#include "storage/system/path.h"

namespace boxwright::calls {

void Fail(const std::string& path, std::string_view action, int number) {
  const std::string message = fmt::format("cannot {}: {}", action, std::generic_category().message(number));
  switch (number) {
    case ENOENT:
      throw Error("file-not-found", path, message,
                  "check the path; a relative one starts at the working folder");
    case EACCES:
    case EPERM:
    case EROFS:
      throw Error("file-permission", path, message, "change the permissions, or choose another place");
    case EISDIR:
      throw Error("not-a-file", path, message, "give the path of a file");
    case EEXIST:
    case ENOTDIR:
      throw Error("not-a-folder", path, message,
                  "a file stands where a folder is needed; choose another path");
    case ENOSPC:
    case EDQUOT:
    case EFBIG:
      throw Error("disk-full", path, message, "free some disk space or raise the quota, then run this again");
    default:
      throw Error("file-io", path, message, "check the path, and the disk or mount that holds it");
  }
}

const char* Local(const std::string& path) {
  if (IsUrl(path)) {
    throw Error("unsupported-url", path,
                fmt::format("{}:// addresses are not supported", path.substr(0, path.find(':'))),
                "copy the files to a gs:// bucket, or to a local or mounted folder, and give that path");
  }
  return path.c_str();
}

Descriptor Open(const std::string& path, int flags, const std::string& shown, std::string_view action,
                mode_t mode) {
  // Without O_NONBLOCK, opening a named pipe waits for ever. Regular files take no notice of it.
  const int number = open(Local(path), flags | O_CLOEXEC | O_NONBLOCK, mode);
  if (number < 0) Fail(shown, action);
  return Descriptor(number);
}

void RequireRegular(const std::string& path, const struct stat& status) {
  if (S_ISREG(status.st_mode)) return;
  throw Error("not-a-file", path, S_ISDIR(status.st_mode) ? "this is a folder" : "this is a device or a pipe",
              "give the path of a regular file");
}

struct stat StatusOf(const Descriptor& file, const std::string& path) {
  struct stat status{};
  if (fstat(file.get(), &status) != 0) Fail(path, "examine the file");
  return status;
}

int64_t RegularFileSize(const Descriptor& file, const std::string& path) {
  const struct stat status = StatusOf(file, path);
  RequireRegular(path, status);
  return status.st_size;
}

void WriteAll(const Descriptor& file, std::string_view bytes, const std::string& path) {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(write(file.get(), bytes.data(), bytes.size()));
    if (count < 0) Fail(path, "write the file");
    bytes.remove_prefix(count);
  }
}

std::string TemporaryIn(const std::string& folder) {
  std::random_device random;
  return JoinPath(folder, fmt::format("{}{:08x}{:08x}", kTemporaryPrefix, random(), random()));
}

void FailTruncated(const std::string& path, int64_t offset, int64_t size) {
  throw Error("file-truncated", path,
              fmt::format("the file ends before the {} bytes at offset {}", size, offset),
              "copy or download the file again");
}

void ReadAll(const Descriptor& file, int64_t start, int64_t offset, std::span<char> out,
             const std::string& path) {
  for (int64_t done = 0; done < std::ssize(out);) {
    const ssize_t count =
        TEMP_FAILURE_RETRY(pread(file.get(), out.data() + done, out.size() - done, start + offset + done));
    if (count < 0) Fail(path, "read the file");
    if (count == 0) FailTruncated(path, offset, std::ssize(out));
    done += count;
  }
}

}  // namespace boxwright::calls
