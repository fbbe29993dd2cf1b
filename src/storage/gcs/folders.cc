#include "storage/gcs/folders.h"

#include <fnmatch.h>

#include <map>
#include <mutex>

#include "storage/gcs/client.h"

namespace boxwright::gcs {
namespace {

constexpr std::string_view kWildcards = "*?[";

struct Seen {
  std::mutex mutex;
  std::map<std::string, Version> versions;
};

Seen& SeenByGlob() {
  static Seen seen;
  return seen;
}

void Remember(const Address& object, const Version& version) {
  const std::scoped_lock lock(SeenByGlob().mutex);
  SeenByGlob().versions[object.Url()] = version;
}

// `folder` ends in a slash. One level is listed at a time, so that nothing is listed that cannot match.
void AddMatches(const std::string& folder, const std::string& pattern, std::vector<std::string>& paths) {
  const size_t slash = pattern.find('/');
  const bool is_last = slash == std::string::npos;
  const std::string part = pattern.substr(0, slash);
  const size_t wildcard = part.find_first_of(kWildcards);
  if (!is_last && wildcard == std::string::npos)
    return AddMatches(folder + part + "/", pattern.substr(slash + 1), paths);
  List(Address(folder), part.substr(0, wildcard), [&](Listed listed) {
    if (!listed.version) listed.name.pop_back();
    if (listed.name.empty() || listed.version.has_value() != is_last ||
        fnmatch(part.c_str(), listed.name.c_str(), FNM_PERIOD) != 0)
      return true;
    if (listed.version) {
      Remember(Address(paths.emplace_back(folder + listed.name)), *listed.version);
    } else {
      AddMatches(folder + listed.name + "/", pattern.substr(slash + 1), paths);
    }
    return true;
  });
}

}  // namespace

bool IsFolder(const Address& folder) {
  bool is_folder = folder.name.empty();
  List(folder, "", [&](const Listed&) {
    is_folder = true;
    return false;
  });
  return is_folder;
}

std::vector<FolderEntry> ListEntries(const Address& folder) {
  std::vector<FolderEntry> entries;
  List(folder, "", [&](Listed listed) {
    if (!listed.version) listed.name.pop_back();
    // The console and gcsfuse mark a folder with an object of its own name.
    if (!listed.name.empty() && listed.name != "." && listed.name != "..")
      entries.push_back({std::move(listed.name), !listed.version});
    return true;
  });
  return entries;
}

std::vector<std::string> Glob(const Address& pattern) {
  if (const std::optional<Version> version = Stat(pattern)) {
    Remember(pattern, *version);
    return {pattern.path};
  }
  ForgetVersion(pattern);
  std::vector<std::string> paths;
  if (pattern.name.find_first_of(kWildcards) == std::string::npos) return paths;
  const std::string_view root = pattern.path.starts_with(kScheme) ? kScheme : kMount;
  AddMatches(std::string(root) + pattern.bucket + "/", pattern.name, paths);
  return paths;
}

std::optional<Version> VersionInLastGlob(const Address& object) {
  const std::scoped_lock lock(SeenByGlob().mutex);
  const auto seen = SeenByGlob().versions.find(object.Url());
  return seen == SeenByGlob().versions.end() ? std::nullopt : std::optional(seen->second);
}

void ForgetVersion(const Address& object) {
  const std::scoped_lock lock(SeenByGlob().mutex);
  SeenByGlob().versions.erase(object.Url());
}

}  // namespace boxwright::gcs
