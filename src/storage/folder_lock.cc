#include "storage/folder_lock.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.h"
#include "storage/cloud.h"
#include "storage/gcs/changes.h"
#include "storage/system/calls.h"
#include "storage/system/path.h"

namespace boxwright {

FolderLock::FolderLock(const std::string& folder) {
  // The file is never removed: two processes could then each lock a file of this name.
  const std::string path = JoinPath(folder, ".boxwright-lock");
  if (IsCloudPath(folder)) {
    remote_ = std::make_shared<gcs::Claim>(gcs::Address(path));
    return;
  }
  descriptor_ = calls::Open(path, O_RDWR | O_CREAT, folder, "lock the folder");
  if (flock(descriptor_.get(), LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) calls::Fail(folder, "lock the folder");
    std::string holder(32, '\0');
    holder.resize(std::max<ssize_t>(pread(descriptor_.get(), holder.data(), holder.size(), 0), 0));
    throw Error(
        "folder-locked", folder,
        fmt::format("another run is using this folder (process {})", holder.empty() ? "unknown" : holder),
        "wait for that run or stop it, or choose another folder");
  }
  if (ftruncate(descriptor_.get(), 0) != 0) calls::Fail(path, "write the file");
  calls::WriteAll(descriptor_, std::to_string(getpid()), path);
}

}  // namespace boxwright
