#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "config/nearest_path.h"
#include "config/section.h"

namespace boxwright::config {

// Finds the files that a config names: in the working folder, then beside the config.
class FileFinder {
 public:
  // `consequence` ends the message about a missing file.
  FileFinder(const std::string& config_path, bool uses_working_folder, Severity severity,
             std::string consequence);

  // The absolute path, which also replaces the one in the config; or none, with a finding.
  // `index` picks an item of a list.
  std::optional<std::string> Find(const Section& section, std::string_view name, const std::string& path,
                                  PathKind kind, int index = -1) const;
  // The same, with no finding and no change.
  std::optional<std::string> Search(const std::string& path, PathKind kind) const;

 private:
  void ReportNotFound(const Section& section, const std::string& field, const std::string& path,
                      PathKind kind) const;

  std::vector<std::string> folders_;
  Severity severity_;
  std::string consequence_;
};

}  // namespace boxwright::config
