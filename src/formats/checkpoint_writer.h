#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace boxwright {

// Writes a checkpoint that TensorFlow restores. The object graph and the keys follow from the edge
// paths ("model/x/kernel"). The bytes depend only on what was added, not on the order.
// The original wants an int64 "save_counter" among the paths.
class CheckpointWriter {
 public:
  CheckpointWriter();
  CheckpointWriter(CheckpointWriter&&) noexcept;
  CheckpointWriter& operator=(CheckpointWriter&&) noexcept;
  ~CheckpointWriter();

  // Float values are not copied: they must last until Write.
  void Add(std::string_view edge_path, std::vector<int64_t> shape, std::span<const float> values);
  void AddInt64(std::string_view edge_path, int64_t value);
  void AddString(std::string_view edge_path, std::string value);
  // The variable must be added too, before or after.
  void AddSlot(std::string_view optimizer_path, std::string_view variable_path, std::string_view slot_name,
               std::vector<int64_t> shape, std::span<const float> values);
  // A second edge, named `name`, from the parent of the object at `edge_path` to that object.
  void AddAlias(std::string_view edge_path, std::string_view name);

  // Writes the data file and then the index, each atomically. A failure leaves neither.
  void Write(const std::string& prefix) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace boxwright
