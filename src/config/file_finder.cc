#include "config/file_finder.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "config/places.h"
#include "storage/files.h"

namespace boxwright::config {
namespace {

bool IsThere(const std::string& path, FileFinder::Kind kind) {
  if (kind == FileFinder::Kind::kPattern) return !Glob(path).empty();
  return Exists(path) || (kind == FileFinder::Kind::kCheckpoint && Exists(path + ".index"));
}

std::string FixFor(const std::string& path) {
  if (path.find("PATH_TO_BE_CONFIGURED") != std::string::npos)
    return "Replace this placeholder with your own path.";
  if (path.size() > 1 && path[1] == ':') return "This is a Windows path. In WSL, drive C: is /mnt/c.";
  if (std::ranges::any_of(path, [](unsigned char c) { return c < ' '; })) {
    return "A backslash in it starts an escape such as \\t. Write / between the folders.";
  }
  return IsAbsolute(path)
             ? "Correct the path."
             : "Correct the path. It was looked for in the working folder and beside the config.";
}

}  // namespace

FileFinder::FileFinder(const std::string& config_path, Severity severity, std::string consequence)
    : config_folder_(ParentFolder(config_path)), severity_(severity), consequence_(std::move(consequence)) {}

std::optional<std::string> FileFinder::Search(const std::string& path, Kind kind) const {
  if (path.empty()) return std::nullopt;
  if (kind == Kind::kCheckpoint && path.starts_with("hf://")) return path;
  // Configs written on Windows have backslashes between folders.
  std::string slashed = path;
  std::ranges::replace(slashed, '\\', '/');
  for (const std::string& candidate :
       {path, slashed, JoinPath(config_folder_, path), JoinPath(config_folder_, slashed)}) {
    if (IsThere(candidate, kind))
      return IsAbsolute(candidate) ? candidate : std::filesystem::absolute(candidate).string();
  }
  return std::nullopt;
}

std::optional<std::string> FileFinder::Find(const Section& section, std::string_view name,
                                            const std::string& path, Kind kind, int index) const {
  const std::string field = index < 0 ? std::string(name) : ItemPath(name, index);
  try {
    if (std::optional<std::string> found = Search(path, kind)) {
      section.Replace(name, *found, index);
      return found;
    }
    section.Report(severity_, "config-file-not-found", field,
                   fmt::format("is \"{}\", but there is no such file{}", path, consequence_), FixFor(path));
  } catch (const Error& error) {
    const Finding& cause = error.findings().front();
    section.Report(severity_, cause.code, field,
                   fmt::format("is \"{}\": {}{}", path, cause.message, consequence_), cause.fix);
  }
  return std::nullopt;
}

}  // namespace boxwright::config
