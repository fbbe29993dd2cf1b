#include "detection/label_map.h"

#include <algorithm>
#include <utility>

namespace boxwright {

LabelMap::LabelMap(std::vector<Item> items) : items_(std::move(items)) {
  // Within one kind of name the last item wins; between the two kinds, the larger id.
  std::map<std::string, int> display_ids;
  for (const Item& item : items_) {
    if (!item.name.empty()) ids_[item.name] = item.id;
    if (!item.display_name.empty()) display_ids[item.display_name] = item.id;
    names_.try_emplace(item.id, item.display_name.empty() ? item.name : item.display_name);
  }
  for (const auto& [text, id] : display_ids) ids_[text] = std::max(ids_[text], id);
}

std::vector<int> LabelMap::ClassIds() const {
  std::vector<int> ids;
  for (const auto& [id, name] : names_) {
    if (id > 0) ids.push_back(id);
  }
  return ids;
}

std::optional<int> LabelMap::IdOf(std::string_view text) const {
  const auto found = ids_.find(text);
  if (found == ids_.end()) return std::nullopt;
  return found->second;
}

std::string LabelMap::NameOf(int id) const {
  const auto found = names_.find(id);
  return found == names_.end() || found->second.empty() ? "class " + std::to_string(id) : found->second;
}

}  // namespace boxwright
