#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "storage/files.h"
#include "storage/input_file.h"

namespace boxwright {

// Begins the config and the label map that we copy into a model folder.
inline constexpr std::string_view kSavedFileHeader =
    "# Boxwright writes this file anew whenever training starts. Edit a copy.\n";

// Whether it exists, and is not one of those copies.
inline bool IsUsersFile(const std::string& path) {
  if (!IsFile(path)) return false;
  const InputFile file(path);
  return file.Read(0, std::min<int64_t>(file.size(), std::ssize(kSavedFileHeader))) != kSavedFileHeader;
}

}  // namespace boxwright
