#include "storage/system/path.h"

#include <filesystem>

namespace boxwright {

std::string JoinPath(std::string_view folder, std::string_view name) {
  if (folder.empty() || IsAbsolute(name)) return std::string(name);
  return std::filesystem::path(folder) / name;
}

std::string ParentFolder(std::string_view path) {
  if (IsUrl(path) && path == UrlRoot(path)) return std::string(path);
  const std::string parent = std::filesystem::path(path).parent_path();
  return parent.empty() ? "." : parent;
}

std::string BaseName(std::string_view path) { return std::filesystem::path(path).filename(); }

std::string NormalPath(std::string_view path) {
  const std::string_view root = UrlRoot(path);
  return std::string(root) + std::filesystem::path(path.substr(root.size())).lexically_normal().string();
}

std::string_view UrlRoot(std::string_view path) {
  return path.substr(0, IsUrl(path) ? path.find('/', path.find('/') + 2) : 0);
}

bool IsUrl(std::string_view path) {
  const size_t colon = path.find("://");
  return colon != std::string_view::npos && colon > 0 && path.find('/') == colon + 1;
}

bool IsAbsolute(std::string_view path) { return path.starts_with('/') || IsUrl(path); }

}  // namespace boxwright
