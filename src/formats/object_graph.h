#pragma once

#include <compare>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>

// The graph that says which key of a TF2 checkpoint belongs to which object.
// An edge path is names joined by "/"; within a name "." is written ".." and "/" is written ".S".

namespace boxwright {

inline constexpr std::string_view kObjectGraphKey = "_CHECKPOINTABLE_OBJECT_GRAPH";

// What an optimiser keeps for one variable.
struct SlotPath {
  std::string optimizer;
  std::string variable;
  std::string name;  // Not escaped.

  auto operator<=>(const SlotPath&) const = default;
};

// The keys that TensorFlow gives when a path is the shortest to its variable.
std::string VariableKey(std::string_view edge_path);
std::string SlotKey(const SlotPath& slot);

// The tree of these paths. Each slot's variable must be among them.
std::string SerializeObjectGraph(const std::set<std::string>& variables, const std::set<SlotPath>& slots,
                                 const std::map<std::string, std::string>& aliases);

class ObjectGraph {
 public:
  // `where` is for messages.
  ObjectGraph(std::string_view bytes, const std::string& where);

  std::optional<std::string> FindKey(std::string_view edge_path) const;
  std::optional<std::string> FindKey(const SlotPath& slot) const;

 private:
  std::optional<int> Walk(std::string_view edge_path) const;

  std::map<std::pair<int, std::string>, int> children_;     // By parent and escaped name.
  std::map<std::tuple<int, int, std::string>, int> slots_;  // By optimiser, variable and name.
  std::map<int, std::string> keys_;
};

}  // namespace boxwright
