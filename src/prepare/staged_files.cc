#include "prepare/staged_files.h"

#include <fmt/format.h>
#include <unistd.h>

#include <random>
#include <ranges>

#include "base/tally.h"
#include "storage/files.h"
#include "storage/writers.h"

namespace boxwright {

StagedFiles::~StagedFiles() {
  for (const auto& [hidden, path] : files_) Tally().Attempt([&] { Remove(hidden); });
  for (const std::string& folder : std::views::reverse(folders_)) rmdir(folder.c_str());
}

std::string StagedFiles::Stage(const std::string& path) {
  const std::string folder = ParentFolder(path);
  // A bucket is shared by machines, whose process ids may be the same.
  const std::string hidden =
      JoinPath(folder, fmt::format(".{}.partial-{:08x}", BaseName(path), std::random_device()()));
  if (IsCloudPath(path)) {
    WriteFile(hidden, "");
    return files_.emplace_back(hidden, path).first;
  }
  const auto first_new = std::ssize(folders_);
  for (std::string at = folder; !Exists(at) && at != ParentFolder(at); at = ParentFolder(at))
    folders_.insert(folders_.begin() + first_new, at);
  MakeFolders(folder);
  // So that a place that cannot be written is refused under its own name.
  const AtomicWriter trial(path);
  return files_.emplace_back(hidden, path).first;
}

void StagedFiles::Commit() {
  for (const auto& [hidden, path] : files_) Rename(hidden, path);
  files_.clear();
  folders_.clear();
}

}  // namespace boxwright
