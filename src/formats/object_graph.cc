#include "formats/object_graph.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include "base/error.h"
#include "formats/table.h"
#include "tensorflow/checkpoint.pb.h"

namespace boxwright {
namespace {

constexpr std::string_view kValueAttribute = "VARIABLE_VALUE";

std::string Escape(std::string_view name) { return absl::StrReplaceAll(name, {{".", ".."}, {"/", ".S"}}); }
std::string Unescape(std::string_view name) { return absl::StrReplaceAll(name, {{"..", "."}, {".S", "/"}}); }

template <typename Key, typename Value>
std::optional<Value> Lookup(const std::map<Key, Value>& map, const std::type_identity_t<Key>& key) {
  const auto found = map.find(key);
  return found == map.end() ? std::nullopt : std::optional(found->second);
}

class GraphBuilder {
 public:
  GraphBuilder() { AddNode(); }

  void AddVariable(std::string_view edge_path) { SetKey(Reach(edge_path), VariableKey(edge_path)); }

  void AddSlot(const SlotPath& path) {
    tf::ObjectGraph::Slot& slot = *graph_.mutable_nodes(Reach(path.optimizer))->add_slots();
    slot.set_variable_node(Reach(path.variable));
    slot.set_name(path.name);
    slot.set_slot_node(AddNode());
    SetKey(slot.slot_node(), SlotKey(path));
  }

  void AddAlias(std::string_view edge_path, std::string_view name) {
    AddEdge(Reach(edge_path.substr(0, edge_path.rfind('/'))), name, Reach(edge_path));
  }

  std::string Serialize() const { return graph_.SerializeAsString(); }

 private:
  int AddNode() {
    graph_.add_nodes();
    return graph_.nodes_size() - 1;
  }

  void AddEdge(int parent, std::string_view name, int child) {
    tf::ObjectGraph::Edge& edge = *graph_.mutable_nodes(parent)->add_children();
    edge.set_node(child);
    edge.set_name(Unescape(name));
  }

  // The node at the end of the path, which is made where it is missing.
  int Reach(std::string_view edge_path) {
    int node = 0;
    for (const std::string_view name : absl::StrSplit(edge_path, '/')) {
      Require(!name.empty() && Escape(Unescape(name)) == name, absl::StrCat("bad edge path ", edge_path));
      const auto [child, is_new] = children_.try_emplace({node, std::string(name)});
      if (is_new) {
        child->second = AddNode();
        AddEdge(node, name, child->second);
      }
      node = child->second;
    }
    return node;
  }

  void SetKey(int node, const std::string& key) {
    tf::ObjectGraph::Attribute& attribute = *graph_.mutable_nodes(node)->add_attributes();
    attribute.set_name(kValueAttribute);
    attribute.set_key(key);
  }

  tf::ObjectGraph graph_;
  std::map<std::pair<int, std::string>, int> children_;
};

}  // namespace

std::string VariableKey(std::string_view edge_path) {
  return absl::StrCat(edge_path, "/.ATTRIBUTES/", kValueAttribute);
}

std::string SlotKey(const SlotPath& slot) {
  return VariableKey(
      absl::StrCat(slot.variable, "/.OPTIMIZER_SLOT/", slot.optimizer, "/", Escape(slot.name)));
}

std::string SerializeObjectGraph(const std::set<std::string>& variables, const std::set<SlotPath>& slots,
                                 const std::map<std::string, std::string>& aliases) {
  GraphBuilder builder;
  for (const std::string& path : variables) builder.AddVariable(path);
  for (const SlotPath& slot : slots) {
    Require(variables.contains(slot.variable), "a slot has no variable: " + slot.variable);
    builder.AddSlot(slot);
  }
  for (const auto& [path, name] : aliases) builder.AddAlias(path, name);
  return builder.Serialize();
}

ObjectGraph::ObjectGraph(std::string_view bytes, const std::string& where) {
  tf::ObjectGraph graph;
  if (!graph.ParseFromString(bytes)) throw CorruptCheckpoint(where, "the object graph is malformed");
  for (int index = 0; index < graph.nodes_size(); ++index) {
    const tf::ObjectGraph::Node& node = graph.nodes(index);
    for (const auto& edge : node.children()) children_[{index, Escape(edge.name())}] = edge.node();
    for (const auto& slot : node.slots())
      slots_[{index, slot.variable_node(), slot.name()}] = slot.slot_node();
    for (const auto& attribute : node.attributes()) {
      if (attribute.name() == kValueAttribute) keys_[index] = attribute.key();
    }
  }
}

std::optional<int> ObjectGraph::Walk(std::string_view edge_path) const {
  std::optional<int> node = 0;
  for (const std::string_view name : absl::StrSplit(edge_path, '/')) {
    if (node) node = Lookup(children_, {*node, std::string(name)});
  }
  return node;
}

std::optional<std::string> ObjectGraph::FindKey(std::string_view edge_path) const {
  const std::optional<int> node = Walk(edge_path);
  return node ? Lookup(keys_, *node) : std::nullopt;
}

std::optional<std::string> ObjectGraph::FindKey(const SlotPath& slot) const {
  const std::optional<int> optimizer = Walk(slot.optimizer);
  const std::optional<int> variable = Walk(slot.variable);
  if (!optimizer || !variable) return std::nullopt;
  const std::optional<int> node = Lookup(slots_, {*optimizer, *variable, slot.name});
  return node ? Lookup(keys_, *node) : std::nullopt;
}

}  // namespace boxwright
