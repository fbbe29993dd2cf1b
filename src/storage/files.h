#pragma once

#include <string>
#include <vector>

#include "storage/cloud.h"
#include "storage/system/path.h"

// Files and folders, on this machine or in Cloud Storage. All of storage/ fails with Errors of these codes:
// file-not-found, file-permission, not-a-file, not-a-folder, file-too-large, file-truncated, disk-full,
// file-io, folder-locked, unsupported-url for a scheme other than gs://, and those that start with cloud-.

namespace boxwright {

bool Exists(const std::string& path);
// In a bucket, a folder exists only while it holds a file.
bool IsFolder(const std::string& path);
// Whether it exists and is no folder.
bool IsFile(const std::string& path);
// The same for all the paths of one file, whether or not it exists. Links are followed.
std::string RealPath(const std::string& path);
// The names (not paths) in a folder, sorted.
std::vector<std::string> ListFolder(const std::string& folder);
// The same with their kinds, which in a bucket spares a request for each.
std::vector<FolderEntry> ListEntries(const std::string& folder);
// The files that match `*`, `?` and `[...]`, sorted; none is not an error. A path that exists is
// taken as it stands. As in a shell, wildcards pass over names that start with a dot.
std::vector<std::string> Glob(const std::string& pattern);
// With its parents. It may exist already.
void MakeFolders(const std::string& folder);
// Removes a file or an empty folder, if it is there.
void Remove(const std::string& path);
// What was at `to` is replaced at a stroke. Both are on one disk, or both in buckets.
void Rename(const std::string& from, const std::string& to);

}  // namespace boxwright
