#include "config/file_finder.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "config/places.h"
#include "storage/files.h"
#include "storage/hub.h"

namespace boxwright::config {
namespace {

bool IsThere(const std::string& path, FileFinder::Kind kind) {
  return Exists(path) || (kind == FileFinder::Kind::kCheckpoint && Exists(path + ".index"));
}

// Configs written on Windows have backslashes between folders, and "data\train" has been read as holding a
// tab.
std::string WithSlashes(std::string_view path) {
  constexpr std::string_view kEscaped = "\a\b\f\n\r\t\v";
  constexpr std::string_view kLetters = "abfnrtv";
  std::string slashed;
  for (const char c : path) {
    const size_t escape = kEscaped.find(c);
    slashed += c == '\\' || escape != std::string::npos ? '/' : c;
    if (escape != std::string::npos) slashed += kLetters[escape];
  }
  return slashed;
}

// A pattern that matches only this folder.
std::string WithoutWildcards(std::string_view folder) {
  std::string pattern;
  for (const char c : folder)
    pattern += c == '*' || c == '?' || c == '[' ? std::string{'[', c, ']'} : std::string{c};
  return pattern;
}

std::string FixFor(const std::string& path, FileFinder::Kind kind) {
  if (path.find("PATH_TO_BE_CONFIGURED") != std::string::npos)
    return "Replace this placeholder with your own path.";
  if (path.size() > 1 && path[1] == ':') return "This is a Windows path. In WSL, drive C: is /mnt/c.";
  if (std::ranges::any_of(path, [](unsigned char c) { return c < ' '; })) {
    return "A backslash in it starts an escape such as \\t. Write / between the folders.";
  }
  if (kind == FileFinder::Kind::kCheckpoint && !IsAbsolute(path) && std::ranges::count(path, '/') == 1) {
    return fmt::format("Correct the path. For a model of the Hugging Face hub, write hf://{}.", path);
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
  if (kind == Kind::kCheckpoint && path.starts_with(kHubScheme)) return path;
  for (const std::string& folder : {std::string(), config_folder_}) {
    const std::string start = (std::filesystem::current_path() / folder).string();
    for (const std::string& spelling : {path, WithSlashes(path)}) {
      if (std::string whole = JoinPath(start, spelling); IsThere(whole, kind)) return whole;
      if (kind != Kind::kPattern) continue;
      if (std::string pattern = JoinPath(WithoutWildcards(start), spelling); !Glob(pattern).empty())
        return pattern;
    }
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
                   fmt::format("is \"{}\", but there is no such file{}", path, consequence_),
                   FixFor(path, kind));
  } catch (const Error& error) {
    const Finding& cause = error.findings().front();
    section.Report(severity_, cause.code, field,
                   fmt::format("is \"{}\": {}{}", path, cause.message, consequence_), cause.fix);
  }
  return std::nullopt;
}

}  // namespace boxwright::config
