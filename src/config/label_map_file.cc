#include "config/label_map_file.h"

#include <fmt/format.h>

#include <map>
#include <utility>

#include "config/document.h"
#include "storage/files.h"

namespace boxwright {
namespace {

constexpr int64_t kMaxLabelMapBytes = 4 << 20;

LabelMap::Item ReadItem(const config::Section& section) {
  LabelMap::Item item = {section.Int("id", config::kAnyInt), section.Text("name"),
                         section.Text("display_name")};
  if (item.id < 0 || (item.id == 0 && item.name != "background" && item.display_name != "background")) {
    section.Report(Severity::kError, "label-map-id", "id",
                   section.Has("id") ? fmt::format("is {}", item.id) : "is missing",
                   "Number the classes from 1. Only the name \"background\" may have id 0.");
  }
  return item;
}

}  // namespace

LabelMapFile LoadLabelMap(const std::string& path) {
  std::string text = ReadFile(path, kMaxLabelMapBytes);
  config::Document document("StringIntLabelMap", path, text);
  std::vector<LabelMap::Item> items;
  std::map<std::string, int> ids;
  std::map<int, std::string> names;
  for (const config::Section& section : document.Root().Children("item")) {
    const LabelMap::Item& item = items.emplace_back(ReadItem(section));
    if (const int id = ids.try_emplace(item.name, item.id).first->second;
        id != item.id && !item.name.empty()) {
      section.Report(Severity::kWarning, "label-map-duplicate", "name",
                     fmt::format("\"{}\" also names id {}; its boxes get the later id", item.name, id),
                     "Give each class a name of its own.");
    }
    if (const std::string& name = names.try_emplace(item.id, item.name).first->second; name != item.name) {
      section.Report(Severity::kWarning, "label-map-duplicate", "id",
                     fmt::format("{} is also that of \"{}\", so the two are one class", item.id, name),
                     "If they differ, give each an id of its own.");
    }
  }
  ThrowIfErrors(document.findings());
  LabelMap labels(std::move(items));
  if (labels.ClassIds().empty()) {
    throw Error("label-map-empty", path, "the label map has no classes",
                "Add one for each, such as: item { id: 1 name: \"cat\" }");
  }
  return {std::move(labels), std::move(text), document.findings()};
}

LabelMapFile NumberedLabelMap(int num_classes) {
  std::vector<LabelMap::Item> items;
  std::string text;
  for (int id = 1; id <= num_classes; ++id) {
    items.push_back({id, LabelMap().NameOf(id)});
    text += fmt::format("item {{ id: {} name: \"{}\" }}\n", id, items.back().name);
  }
  return {LabelMap(std::move(items)), std::move(text)};
}

}  // namespace boxwright
