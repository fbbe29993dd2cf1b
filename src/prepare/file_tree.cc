#include "prepare/file_tree.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <filesystem>

#include "storage/files.h"

namespace boxwright {
namespace {

namespace fs = std::filesystem;

void AddFiles(const std::string& folder, const std::string& prefix, std::vector<fs::path>& ancestors,
              std::vector<std::string>& files) {
  const std::vector<FolderEntry> entries = ListEntries(folder);
  const fs::path real = RealPath(folder);
  // A link to a folder above the first would bring in all that lies beside that.
  if (std::ranges::any_of(ancestors, [&](const fs::path& ancestor) {
        return std::ranges::mismatch(real, ancestor).in1 == real.end();
      })) {
    return;
  }
  ancestors.push_back(real);
  for (const auto& [name, is_folder] : entries) {
    if (name.starts_with('.') || name == "__MACOSX" || name == "@eaDir" || name == "lost+found") continue;
    if (is_folder) {
      AddFiles(JoinPath(folder, name), prefix + name + "/", ancestors, files);
    } else {
      files.push_back(prefix + name);
    }
  }
  ancestors.pop_back();
}

size_t ExtensionStart(std::string_view path) {
  const size_t last = path.find_last_of("./");
  return last != std::string_view::npos && path[last] == '.' ? last : path.size();
}

}  // namespace

std::vector<std::string> ListTree(const std::string& folder) {
  std::vector<fs::path> ancestors;
  std::vector<std::string> files;
  AddFiles(folder, "", ancestors, files);
  // In a bucket, listing an absent folder is no failure.
  if (files.empty() && !IsFolder(folder))
    throw Error("file-not-found", folder, "there is no such folder", "check the path; capitals count");
  std::ranges::sort(files);
  return files;
}

std::string AbsolutePath(const std::string& path) {
  std::string absolute = NormalPath(IsUrl(path) ? path : fs::absolute(path).string());
  if (absolute.size() > 1 && absolute.ends_with('/')) absolute.pop_back();
  return absolute;
}

std::string LowerExtension(std::string_view path) {
  return absl::AsciiStrToLower(path.substr(ExtensionStart(path)));
}

std::string WithoutExtension(std::string_view path) {
  return std::string(path.substr(0, ExtensionStart(path)));
}

}  // namespace boxwright
