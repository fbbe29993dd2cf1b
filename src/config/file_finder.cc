#include "config/file_finder.h"

#include <absl/strings/match.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <span>
#include <utility>

#include "base/spelling.h"
#include "base/text.h"
#include "config/text/places.h"
#include "storage/files.h"
#include "storage/hub.h"

namespace boxwright::config {
namespace {

bool IsThere(const std::string& path, PathKind kind) {
  return kind == PathKind::kCheckpoint ? IsFile(path + ".index") || Exists(path) : IsFile(path);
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

// The address that was meant by "gs:/bucket", "gcs://bucket" and the like.
std::optional<std::string> MeantUrl(const std::string& path) {
  const size_t end = std::min(path.find(':'), path.find("//"));
  // One letter is a Windows drive.
  if (end == std::string::npos || end < 2 || path.find('/') < end) return std::nullopt;
  const std::string written = path.substr(0, end);
  const std::vector<std::string> schemes = {"gs", "hf", "s3", "http", "https"};
  const std::optional<std::string> scheme = Nearest(written, schemes);
  if (!scheme || (path[end] == '/' && written != *scheme)) return std::nullopt;
  const size_t rest = std::min(path.find_first_not_of(":/", end), path.size());
  std::string url = *scheme + "://" + path.substr(rest);
  return url == path ? std::nullopt : std::optional(std::move(url));
}

bool HasPlaceholder(const std::string& path) {
  constexpr std::array kMarks = {"PATH_TO", "path/to/", "YOUR_", "YOUR-", "<", "{"};
  return std::ranges::any_of(kMarks,
                             [&](const char* mark) { return absl::StrContainsIgnoreCase(path, mark); });
}

std::string FixFor(const std::string& path, PathKind kind) {
  if (path.starts_with('~') || path.contains('$'))
    return "Write the path in full: ~ and $ mean nothing in a config.";
  if (HasPlaceholder(path)) return "Replace this placeholder with your own path.";
  if (path.size() > 1 && path[1] == ':') return "This is a Windows path. In WSL, drive C: is /mnt/c.";
  if (std::ranges::any_of(path, [](unsigned char c) { return c < ' '; })) {
    return "A backslash in it starts an escape such as \\t. Write / between the folders.";
  }
  if (kind == PathKind::kCheckpoint && !IsAbsolute(path) && std::ranges::count(path, '/') == 1) {
    return fmt::format("Correct the path. For a model of the Hugging Face hub, write hf://{}.", path);
  }
  return IsAbsolute(path)
             ? "Correct the path."
             : "Correct the path. It was looked for in the working folder and beside the config.";
}

}  // namespace

FileFinder::FileFinder(const std::string& config_path, bool uses_working_folder, Severity severity,
                       std::string consequence)
    : folders_({std::filesystem::current_path(),
                JoinPath(std::filesystem::current_path().string(), ParentFolder(config_path))}),
      severity_(severity),
      consequence_(std::move(consequence)) {
  if (!uses_working_folder) folders_.erase(folders_.begin());
}

std::optional<std::string> FileFinder::Search(const std::string& path, PathKind kind) const {
  if (path.empty()) return std::nullopt;
  if (kind == PathKind::kCheckpoint && path.starts_with(kHubScheme)) return path;
  std::vector<std::string> spellings = {path};
  if (WithSlashes(path) != path) spellings.push_back(WithSlashes(path));
  for (const std::string& start : std::span(folders_).first(IsAbsolute(path) ? 1 : folders_.size())) {
    for (const std::string& spelling : spellings) {
      if (std::string whole = JoinPath(start, spelling); IsThere(whole, kind)) return whole;
      if (kind != PathKind::kPattern || IsFolder(JoinPath(start, spelling))) continue;
      if (std::string pattern = JoinPath(WithoutWildcards(start), spelling); !Glob(pattern).empty())
        return pattern;
    }
  }
  return std::nullopt;
}

void FileFinder::ReportNotFound(const Section& section, const std::string& field, const std::string& path,
                                PathKind kind) const {
  const bool is_folder = !path.empty() && std::ranges::any_of(folders_, [&](const std::string& start) {
    return IsFolder(JoinPath(start, path));
  });
  std::string fix = is_folder ? "Name the file itself." : FixFor(path, kind);
  if (const std::optional<std::string> nearest = NearestPath(WithSlashes(path), kind, folders_)) {
    fix = fmt::format("Did you mean {}?", *nearest) + (HasPlaceholder(path) ? " " + fix : "");
  }
  section.Report(severity_, "config-file-not-found", field,
                 fmt::format("is \"{}\", but {}{}", Shown(path),
                             is_folder ? "that is a folder" : "there is no such file", consequence_),
                 fix);
}

std::optional<std::string> FileFinder::Find(const Section& section, std::string_view name,
                                            const std::string& path, PathKind kind, int index) const {
  const std::string field = index < 0 ? std::string(name) : ItemPath(name, index);
  try {
    if (const std::optional<std::string> url = MeantUrl(WithSlashes(path));
        url && (IsUrl(path) || !Search(path, kind))) {
      section.Report(severity_ == Severity::kAdvice ? severity_ : Severity::kError, "config-url", field,
                     fmt::format("is \"{}\", which starts with a mistyped scheme", Shown(path)),
                     fmt::format("Did you mean {}?", Shown(*url)));
      return std::nullopt;
    }
    if (std::optional<std::string> found = Search(path, kind)) {
      section.Replace(name, *found, index);
      return found;
    }
    ReportNotFound(section, field, path, kind);
  } catch (const Error& error) {
    const Finding& cause = error.findings().front();
    section.Report(severity_, cause.code, field,
                   fmt::format("is \"{}\": {}{}", path, cause.message, consequence_), cause.fix);
  }
  return std::nullopt;
}

}  // namespace boxwright::config
