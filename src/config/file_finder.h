#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "config/section.h"

namespace boxwright::config {

// Finds the files that a config names: in the working folder, then beside the config.
class FileFinder {
 public:
  enum class Kind { kFile, kPattern, kCheckpoint };

  // `consequence` ends the message about a missing file.
  FileFinder(const std::string& config_path, Severity severity, std::string consequence = "");

  // The absolute path, which also replaces the one in the config; or none, with a finding.
  // `index` picks an item of a list.
  std::optional<std::string> Find(const Section& section, std::string_view name, const std::string& path,
                                  Kind kind, int index = -1) const;

 private:
  std::optional<std::string> Search(const std::string& path, Kind kind) const;

  std::string config_folder_;
  Severity severity_;
  std::string consequence_;
};

}  // namespace boxwright::config
