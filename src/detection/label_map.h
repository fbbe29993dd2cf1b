#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace boxwright {

// The names of the classes.
class LabelMap {
 public:
  struct Item {
    int id = 0;
    std::string name;
    std::string display_name;

    bool operator==(const Item&) const = default;
  };

  LabelMap() = default;
  explicit LabelMap(std::vector<Item> items);

  const std::vector<Item>& items() const { return items_; }
  bool empty() const { return items_.empty(); }
  bool Contains(int id) const { return names_.contains(id); }
  // The ids above 0, ascending, each once.
  std::vector<int> ClassIds() const;

  // Looks under both `name` and `display_name`, case-sensitively; the larger id wins.
  std::optional<int> IdOf(std::string_view text) const;
  // The display name of the first item with this id, else its name, else "class ID".
  std::string NameOf(int id) const;

 private:
  std::vector<Item> items_;
  std::map<std::string, int, std::less<>> ids_;
  std::map<int, std::string> names_;
};

}  // namespace boxwright
