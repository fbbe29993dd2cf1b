#pragma once

#include <string>
#include <string_view>

namespace boxwright {

struct FolderEntry {
  std::string name;
  bool is_folder = false;
};

// Paths are plain strings, so that a URL can stand where a local path does. Nothing here reads the disk.

// `name` under `folder`; just `name` if it is absolute or the folder is empty.
std::string JoinPath(std::string_view folder, std::string_view name);
// "a/b" for "a/b/c"; "." for "c". A bucket is its own parent.
std::string ParentFolder(std::string_view path);
// "c" for "a/b/c".
std::string BaseName(std::string_view path);
// With no ".", ".." or doubled slash that could be left out.
std::string NormalPath(std::string_view path);
// The scheme and the bucket or host of a URL; "" for any other path.
std::string_view UrlRoot(std::string_view path);
// Whether it starts with a scheme such as "gs://".
bool IsUrl(std::string_view path);
// True for URLs too.
bool IsAbsolute(std::string_view path);

}  // namespace boxwright
