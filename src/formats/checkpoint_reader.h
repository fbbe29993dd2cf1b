#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formats/checkpoint_entry.h"

namespace boxwright {

// Reads a TensorFlow checkpoint: PREFIX.index and PREFIX.data-*. Names and shapes need only the index.
// Error codes: checkpoint-not-found, checkpoint-corrupt, checkpoint-data-missing,
// checkpoint-unsupported, checkpoint-type, checkpoint-shape.
class CheckpointReader {
 public:
  explicit CheckpointReader(std::string prefix);
  CheckpointReader(CheckpointReader&&) noexcept;
  CheckpointReader& operator=(CheckpointReader&&) noexcept;
  ~CheckpointReader();

  const std::string& prefix() const;
  // Sorted by key.
  const std::vector<CheckpointEntry>& entries() const;
  // False for TF1 checkpoints, whose keys are variable names.
  bool has_object_graph() const;

  // These give null for what is not there. The pointers last as long as the reader.
  const CheckpointEntry* FindKey(std::string_view key) const;
  // Walks the object graph from its root, as TensorFlow's restore does: "model/x/kernel". Names are
  // escaped as in keys. The graph lies in the data file.
  const CheckpointEntry* Find(std::string_view edge_path) const;
  const CheckpointEntry* FindSlot(std::string_view optimizer_path, std::string_view variable_path,
                                  std::string_view slot_name) const;

  // These verify the checksum. `out` must have the entry's number of elements.
  void Read(const CheckpointEntry& entry, std::span<float> out) const;
  // From a scalar of type int64 or int32.
  int64_t ReadInt64(const CheckpointEntry& entry) const;
  std::string ReadString(const CheckpointEntry& entry) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace boxwright
