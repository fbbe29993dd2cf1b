#include "config/label_map_file.h"

#include <fmt/format.h>

#include <map>
#include <utility>

#include "base/text.h"
#include "config/document.h"
#include "config/text/schema.h"
#include "storage/input_file.h"

namespace boxwright {
namespace {

constexpr int64_t kMaxLabelMapBytes = 4 << 20;

// The name that results give the class.
std::string ShownName(const LabelMap::Item& item) {
  return item.display_name.empty() ? item.name : item.display_name;
}

LabelMap::Item ReadItem(const config::Section& section) {
  LabelMap::Item item = {section.Int("id", config::kAnyInt), section.Text("name"),
                         section.Text("display_name")};
  if (item.id < 0 || (item.id == 0 && item.name != "background" && item.display_name != "background")) {
    const std::string cause = section.Has("id") ? fmt::format("is {}", item.id) : "is missing";
    section.Report(Severity::kError, "label-map-id", "id",
                   fmt::format("{} for \"{}\"", cause, Shown(ShownName(item))),
                   "Number the classes from 1. Only the name \"background\" may have id 0.");
  }
  return item;
}

}  // namespace

LabelMapFile LoadLabelMap(const std::string& path, Severity of_shared_id) {
  std::string text = ReadFile(path, kMaxLabelMapBytes);
  config::Document document(std::string(config::kLabelMapType), path, text);
  std::vector<LabelMap::Item> items;
  std::map<std::string, int> ids;
  std::map<int, LabelMap::Item> first_items;
  for (const config::Section& section : document.Root().Children("item")) {
    const LabelMap::Item& item = items.emplace_back(ReadItem(section));
    if (const int id = ids.try_emplace(item.name, item.id).first->second;
        id != item.id && !item.name.empty()) {
      section.Report(Severity::kWarning, "label-map-duplicate", "name",
                     fmt::format("\"{}\" also names id {}; its boxes get the later id", Shown(item.name), id),
                     "Give each class a name of its own.");
    }
    const LabelMap::Item& first = first_items.try_emplace(item.id, item).first->second;
    if (item.id > 0 && ShownName(first) != ShownName(item) &&
        (first.name != item.name || item.name.empty())) {
      section.Report(
          of_shared_id, "label-map-id", "id",
          fmt::format("is {} for both \"{}\" and \"{}\", so the two would be learned as one class", item.id,
                      Shown(ShownName(first)), Shown(ShownName(item))),
          "Give each an id of its own. To merge them on purpose, give both the same display_name.");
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
