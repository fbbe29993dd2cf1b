#include "prepare/class_lists.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <utility>

#include "base/tally.h"
#include "formats/annotations/csv.h"
#include "formats/annotations/yolo.h"
#include "prepare/file_tree.h"
#include "storage/files.h"
#include "storage/input_file.h"

namespace boxwright {
namespace {

constexpr int64_t kMaxClassListBytes = 2 << 20;

ClassListFile Load(const std::string& path) {
  const std::string bytes = ReadFile(path, kMaxClassListBytes);
  return {path, IsYaml(path) ? ParseClassYaml(bytes, path) : ParseClassLines(bytes, path)};
}

bool MayNameClasses(const std::string& path) {
  const std::string name = absl::AsciiStrToLower(BaseName(path));
  if (name.starts_with('.')) return false;
  if (name == "classes.txt" || name == "_darknet.labels" || name.ends_with(".names")) return true;
  if (name == "labels.txt" && !IsFolder(path)) {
    const InputFile file(path);
    const std::string start = file.Read(0, std::min(file.size(), kMaxClassListBytes));
    return !LooksLikeYolo(start) && !LooksLikeCsv(start);
  }
  if (!IsYaml(name) || IsFolder(path)) return false;
  // Other programs' YAML files are no concern of ours, however they are written. NULs may be those of UTF-16.
  const InputFile file(path);
  std::string start = "\n" + absl::AsciiStrToLower(file.Read(0, std::min(file.size(), kMaxClassListBytes)));
  std::erase_if(start, [](char c) { return c == '\0' || c == '"' || c == '\'' || c == ' '; });
  return start.contains("names:");
}

std::string Above(const std::string& folder) { return NormalPath(JoinPath(folder, "..")); }

}  // namespace

bool IsYaml(const std::string& path) {
  return LowerExtension(path) == ".yaml" || LowerExtension(path) == ".yml";
}

ClassLists::ClassLists(const std::string& annotations, std::string images,
                       const std::optional<std::string>& given)
    : top_(AbsolutePath(Above(Above(IsFolder(annotations) ? annotations : ParentFolder(annotations))))),
      images_(std::move(images)) {
  if (!given) return;
  given_ = Load(*given);
  if (given_->list.names.empty()) {
    throw Error("class-list", *given, "it names no classes",
                "Give a file with one name a line, or a YAML file with a list under \"names\".");
  }
}

const ClassListFile* ClassLists::For(const std::string& folder) {
  if (given_) return &*given_;
  for (std::string at = folder;; at = Above(at)) {
    if (const ClassListFile* found = In(at)) return found;
    if (AbsolutePath(at).size() <= top_.size()) return In(images_);
  }
}

const ClassListFile* ClassLists::In(const std::string& folder) {
  const auto [entry, is_new] = by_folder_.try_emplace(AbsolutePath(folder));
  std::optional<ClassListFile>& found = entry->second;
  // A folder above the user's own may be closed to them.
  std::vector<std::string> names;
  Tally closed;
  if (is_new) closed.Attempt([&] { names = ListFolder(folder); });
  Findings outages = closed.Grouped();
  std::erase_if(outages, [](const Finding& finding) { return finding.code == "cloud-permission"; });
  ThrowIfCloudFault(outages);
  for (const std::string& name : names) {
    const std::string path = JoinPath(folder, name);
    if (!MayNameClasses(path)) continue;
    ClassListFile file = Load(path);
    if (file.list.names.empty()) continue;
    if (found && found->list.names != file.list.names) {
      throw Error("class-list", path, fmt::format("it names other classes than {} does", found->path),
                  "Choose one with --class_names.");
    }
    if (!found || file.list.has_keypoints) found = std::move(file);
  }
  return found ? &*found : nullptr;
}

}  // namespace boxwright
