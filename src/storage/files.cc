#include "storage/files.h"

#include <glob.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <system_error>

#include "base/error.h"
#include "storage/gcs/changes.h"
#include "storage/gcs/folders.h"
#include "storage/system/calls.h"

namespace boxwright {
namespace {

namespace fs = std::filesystem;

std::vector<FolderEntry> LocalEntries(const std::string& folder) {
  std::vector<FolderEntry> entries;
  try {
    std::error_code broken_link;
    for (const auto& entry : fs::directory_iterator(calls::Local(folder)))
      entries.push_back({entry.path().filename(), entry.is_directory(broken_link)});
  } catch (const fs::filesystem_error& error) {
    calls::Fail(folder, "list the folder", error.code().value());
  }
  return entries;
}

std::vector<std::string> LocalGlob(const std::string& pattern) {
  glob_t found{};
  const std::unique_ptr<glob_t, void (*)(glob_t*)> owner(&found, globfree);
  if (glob(pattern.c_str(), GLOB_NOSORT | GLOB_MARK, nullptr, &found) == GLOB_NOSPACE) throw std::bad_alloc();
  std::vector<std::string> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  std::erase_if(paths, [](const std::string& path) { return path.ends_with('/'); });
  return paths;
}

}  // namespace

bool Exists(const std::string& path) {
  return IsCloudPath(path) ? IsFile(path) || IsFolder(path) : access(calls::Local(path), F_OK) == 0;
}

bool IsFile(const std::string& path) {
  return IsCloudPath(path) ? gcs::Stat(gcs::Address(path)).has_value() : Exists(path) && !IsFolder(path);
}

std::string RealPath(const std::string& path) {
  if (IsCloudPath(path)) return gcs::Address(path).Url();
  std::error_code unresolved;
  const std::string real = fs::weakly_canonical(fs::absolute(calls::Local(path), unresolved), unresolved);
  return unresolved ? path : real;
}

bool IsFolder(const std::string& path) {
  if (IsCloudPath(path)) return gcs::IsFolder(gcs::Address(path));
  std::error_code absent;
  return fs::is_directory(calls::Local(path), absent);
}

std::vector<std::string> ListFolder(const std::string& folder) {
  std::vector<std::string> names;
  for (FolderEntry& entry : ListEntries(folder)) names.push_back(std::move(entry.name));
  return names;
}

std::vector<FolderEntry> ListEntries(const std::string& folder) {
  std::vector<FolderEntry> entries =
      IsCloudPath(folder) ? gcs::ListEntries(gcs::Address(folder)) : LocalEntries(folder);
  std::ranges::stable_sort(entries, {}, &FolderEntry::name);
  return entries;
}

std::vector<std::string> Glob(const std::string& pattern) {
  if (!IsCloudPath(pattern) && Exists(pattern)) return {pattern};
  std::vector<std::string> paths =
      IsCloudPath(pattern) ? gcs::Glob(gcs::Address(pattern)) : LocalGlob(pattern);
  // Bytewise, so that the order of the data does not depend on the locale.
  std::ranges::sort(paths);
  return paths;
}

void MakeFolders(const std::string& folder) {
  if (IsCloudPath(folder)) return gcs::RequireBucket(gcs::Address(folder));
  std::error_code error;
  fs::create_directories(calls::Local(folder), error);
  if (error) calls::Fail(folder, "make the folder", error.value());
}

void Remove(const std::string& path) {
  if (IsCloudPath(path)) return gcs::Remove(gcs::Address(path));
  if (std::remove(calls::Local(path)) != 0 && errno != ENOENT) calls::Fail(path, "remove it");
}

void Rename(const std::string& from, const std::string& to) {
  Require(IsCloudPath(from) == IsCloudPath(to), "a file cannot be renamed into or out of a bucket");
  if (IsCloudPath(to)) return gcs::Rename(gcs::Address(from), gcs::Address(to));
  if (std::rename(calls::Local(from), calls::Local(to)) != 0) calls::Fail(to, "put the file in place");
}

}  // namespace boxwright
