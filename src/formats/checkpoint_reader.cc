#include "formats/checkpoint_reader.h"

#include <mutex>
#include <optional>

#include "formats/bundle.h"
#include "formats/object_graph.h"
#include "formats/table.h"

namespace boxwright {

struct CheckpointReader::State {
  explicit State(std::string prefix) : bundle(std::move(prefix)) {}

  // Path is an edge path or a SlotPath.
  template <typename Path>
  const CheckpointEntry* Find(const Path& path) {
    const CheckpointEntry* stored_graph = bundle.Find(kObjectGraphKey);
    if (stored_graph == nullptr) return nullptr;
    const std::scoped_lock lock(mutex);
    if (!graph) graph.emplace(bundle.ReadString(*stored_graph), bundle.prefix());
    const std::optional<std::string> key = graph->FindKey(path);
    if (!key) return nullptr;
    const CheckpointEntry* entry = bundle.Find(*key);
    if (entry == nullptr) {
      throw CorruptCheckpoint(bundle.prefix(),
                              "the object graph names a tensor that the index lacks: " + *key);
    }
    return entry;
  }

  BundleReader bundle;
  std::mutex mutex;
  // Read at first use, so that an index alone can be listed.
  std::optional<ObjectGraph> graph;
};

CheckpointReader::CheckpointReader(std::string prefix) : state_(std::make_unique<State>(std::move(prefix))) {}
CheckpointReader::CheckpointReader(CheckpointReader&&) noexcept = default;
CheckpointReader& CheckpointReader::operator=(CheckpointReader&&) noexcept = default;
CheckpointReader::~CheckpointReader() = default;

const std::string& CheckpointReader::prefix() const { return state_->bundle.prefix(); }

const std::vector<CheckpointEntry>& CheckpointReader::entries() const { return state_->bundle.entries(); }

bool CheckpointReader::has_object_graph() const { return FindKey(kObjectGraphKey) != nullptr; }

const CheckpointEntry* CheckpointReader::FindKey(std::string_view key) const {
  return state_->bundle.Find(key);
}

const CheckpointEntry* CheckpointReader::Find(std::string_view edge_path) const {
  return state_->Find(edge_path);
}

const CheckpointEntry* CheckpointReader::FindSlot(std::string_view optimizer_path,
                                                  std::string_view variable_path,
                                                  std::string_view slot_name) const {
  return state_->Find(
      SlotPath{std::string(optimizer_path), std::string(variable_path), std::string(slot_name)});
}

void CheckpointReader::Read(const CheckpointEntry& entry, std::span<float> out) const {
  state_->bundle.Read(entry, out);
}

int64_t CheckpointReader::ReadInt64(const CheckpointEntry& entry) const {
  return state_->bundle.ReadInt64(entry);
}

std::string CheckpointReader::ReadString(const CheckpointEntry& entry) const {
  return state_->bundle.ReadString(entry);
}

}  // namespace boxwright
