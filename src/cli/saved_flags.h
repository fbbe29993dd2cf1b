#pragma once

#include <string>
#include <vector>

namespace boxwright::cli {

struct SavedFlag {
  std::string name;
  std::string value;
};

// Reads a boxwright.toml. Throws an Error of kUsageCode.
std::vector<SavedFlag> ReadSavedFlags(const std::string& path);

}  // namespace boxwright::cli
