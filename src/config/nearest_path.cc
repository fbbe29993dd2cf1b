#include "config/nearest_path.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <set>
#include <span>

#include "base/error.h"
#include "base/spelling.h"
#include "storage/files.h"

namespace boxwright::config {
namespace {

using Names = std::vector<std::string>;

// These bound the search, however long the path and however many folders there are.
constexpr size_t kMaxLevels = 32;
constexpr size_t kMaxEntriesToLookInto = 100;

// "train-?????-of-00004" for "train-00001-of-00004".
std::string AsPattern(std::string name) {
  for (size_t at = name.rfind("-of-"); at != std::string::npos && at > 0 && absl::ascii_isdigit(name[at - 1]);
       --at)
    name[at - 1] = '?';
  return name;
}

// A name without its ending, its wildcards and the numbers of its shard.
std::string Stem(const std::string& name) {
  const std::string pattern = AsPattern(name);
  const std::string stem = pattern.substr(0, pattern.find_first_of(".?*[@"));
  return stem.substr(0, stem.find_last_not_of("-_") + 1);
}

class PathSearch {
 public:
  PathSearch(PathKind kind, std::string base) : kind_(kind), base_(std::move(base)) {}

  // Follows `parts` from `folder`, taking the nearest name at each level.
  std::optional<std::string> Follow(std::string folder, std::span<const std::string> parts) const {
    for (const std::string& part : parts.first(parts.size() - 1)) {
      const std::optional<std::string> name =
          HasFolder(JoinPath(folder, part)) ? part : Nearest(part, Folders(folder));
      if (!name) return std::nullopt;
      folder = JoinPath(folder, *name);
    }
    if (const std::optional<std::string> name = NearestIn(folder, parts.back()))
      return JoinPath(folder, *name);
    if (const std::optional<std::string> name = Nearest(parts.back(), Folders(folder))) {
      // A checkpoint may be named by its folder.
      if (kind_ == PathKind::kCheckpoint) return JoinPath(folder, *name);
      if (std::optional<std::string> inside = LikeliestIn(JoinPath(folder, *name))) return inside;
    }
    if (List(folder).size() > kMaxEntriesToLookInto) return std::nullopt;
    for (const std::string& inner : Folders(folder)) {
      // The original's downloads and exports keep their weights there.
      if (kind_ == PathKind::kCheckpoint && inner == "checkpoint")
        return LikeliestIn(JoinPath(folder, inner));
      std::string path = JoinPath(JoinPath(folder, inner), parts.back());
      if (Exists(JoinPath(base_, kind_ == PathKind::kCheckpoint ? path + ".index" : path))) return path;
    }
    return std::nullopt;
  }

 private:
  bool HasFolder(const std::string& path) const { return IsFolder(JoinPath(base_, path)); }

  std::vector<FolderEntry> List(const std::string& folder) const {
    try {
      return ListEntries(JoinPath(base_, folder));
    } catch (const Error&) {
      return {};  // There is no hint to be had from it.
    }
  }

  Names Folders(const std::string& folder) const {
    Names names;
    for (const auto& [name, is_folder] : List(folder)) {
      if (is_folder && !name.starts_with('.')) names.push_back(name);
    }
    return names;
  }

  // What could stand in the config for the files of a folder, those with the usual names first.
  Names Candidates(const std::string& folder) const {
    std::set<std::string> unique;
    for (const auto& [name, is_folder] : List(folder)) {
      if (is_folder) continue;
      if (kind_ != PathKind::kCheckpoint) unique.insert(kind_ == PathKind::kPattern ? AsPattern(name) : name);
      if (kind_ == PathKind::kCheckpoint && name.ends_with(".index"))
        unique.insert(name.substr(0, name.rfind('.')));
      if (kind_ == PathKind::kCheckpoint && (name.ends_with(".safetensors") || name.ends_with(".ckpt")))
        unique.insert(name);
    }
    Names names(unique.begin(), unique.end());
    std::ranges::stable_partition(names, [&](const std::string& name) { return IsUsual(name); });
    return names;
  }

  bool IsUsual(const std::string& name) const {
    const auto has = [&](std::string_view part) { return absl::StrContainsIgnoreCase(name, part); };
    if (kind_ == PathKind::kPattern) return has("record") || has("tfrec") || has("-of-");
    return kind_ == PathKind::kCheckpoint || has(".pbtxt");
  }

  // Endings are alike in most names, so the stems decide: test.record is not near train.record.
  std::optional<std::string> NearestIn(const std::string& folder, const std::string& name) const {
    Names names = Candidates(folder);
    if (kind_ == PathKind::kCheckpoint && !names.empty()) return Nearest(name, names).value_or(names.back());
    std::erase_if(names,
                  [&](const std::string& other) { return !IsUsual(other) && !Nearest(name, {other}); });
    Names stems;
    std::ranges::transform(names, std::back_inserter(stems), Stem);
    const std::optional<std::string> stem = Nearest(Stem(name), stems);
    // A folder seldom has two label maps.
    if (!stem)
      return kind_ == PathKind::kFile && !names.empty() && IsUsual(names[0]) ? std::optional(names[0])
                                                                             : std::nullopt;
    std::erase_if(names, [&](const std::string& other) { return Stem(other) != stem; });
    return Nearest(name, names).value_or(names[0]);
  }

  std::optional<std::string> LikeliestIn(const std::string& folder) const {
    const Names names = Candidates(folder);
    if (names.empty() || !IsUsual(names[0])) return std::nullopt;
    return JoinPath(folder, names[0]);
  }

  PathKind kind_;
  std::string base_;
};

}  // namespace

std::optional<std::string> NearestPath(const std::string& path, PathKind kind, const Names& folders) {
  const Names parts = absl::StrSplit(path, '/', absl::SkipEmpty());
  if (parts.size() > kMaxLevels) return std::nullopt;
  if (IsCloudPath(path) && parts.size() > 2) {
    const std::string bucket = IsUrl(path) ? std::string(UrlRoot(path)) : "/" + parts[0] + "/" + parts[1];
    return PathSearch(kind, bucket).Follow(bucket, std::span(parts).subspan(2));
  }
  // A path from another machine, or one that starts with a placeholder, may end rightly.
  for (size_t skipped = 0; skipped < parts.size(); ++skipped) {
    if (skipped == 0 && path.starts_with('/')) {
      if (std::optional<std::string> found = PathSearch(kind, "/").Follow("/", parts)) return found;
    }
    for (const std::string& folder : folders) {
      if (std::optional<std::string> found =
              PathSearch(kind, folder).Follow("", std::span(parts).subspan(skipped)))
        return found;
    }
  }
  return std::nullopt;
}

}  // namespace boxwright::config
