#include "cli/saved_flags.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <sstream>

#include "base/text.h"
#include "cli/arguments.h"
#include "storage/input_file.h"

namespace boxwright::cli {

std::vector<SavedFlag> ReadSavedFlags(const std::string& path) {
  constexpr int64_t kMaxBytes = 1 << 20;
  std::string text = ReadFile(path, kMaxBytes);
  std::ranges::replace(text, '\r', '\n');
  std::istringstream in{std::string(WithoutByteOrderMark(text))};
  std::vector<SavedFlag> flags;
  try {
    for (const CLI::ConfigItem& item : CLI::ConfigTOML().from_config(in)) {
      // "2,500" comes as two values.
      if (item.inputs.size() > 1 && item.name != "config_override" && item.name != "allow") {
        throw Error(std::string(kUsageCode), path, fmt::format("{} has more than one value", item.fullname()),
                    "Give it once. Write numbers without separators, and put text in quotes.");
      }
      for (const std::string& value : item.inputs) flags.push_back({item.fullname(), value});
    }
  } catch (const CLI::ParseError& error) {
    throw Error(std::string(kUsageCode), path, error.what(), "Write lines such as: threads = 4");
  }
  return flags;
}

}  // namespace boxwright::cli
