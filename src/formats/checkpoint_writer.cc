#include "formats/checkpoint_writer.h"

#include <map>
#include <set>

#include "base/error.h"
#include "formats/bundle.h"
#include "formats/bytes.h"
#include "formats/object_graph.h"

namespace boxwright {
namespace {

BundleTensor Floats(std::vector<int64_t> shape, std::span<const float> values) {
  Require(TensorBytes(shape, 1) == std::ssize(values), "a tensor's values do not fill its shape");
  return {std::move(shape), values};
}

}  // namespace

struct CheckpointWriter::State {
  void AddTensor(const std::string& key, BundleTensor tensor) {
    Require(tensors.emplace(key, std::move(tensor)).second, "added to a checkpoint twice: " + key);
  }

  void AddVariable(std::string_view edge_path, BundleTensor tensor) {
    AddTensor(VariableKey(edge_path), std::move(tensor));
    variables.emplace(edge_path);
  }

  BundleTensors tensors;
  std::set<std::string> variables;
  std::set<SlotPath> slots;
  std::map<std::string, std::string> aliases;
};

CheckpointWriter::CheckpointWriter() : state_(std::make_unique<State>()) {}
CheckpointWriter::CheckpointWriter(CheckpointWriter&&) noexcept = default;
CheckpointWriter& CheckpointWriter::operator=(CheckpointWriter&&) noexcept = default;
CheckpointWriter::~CheckpointWriter() = default;

void CheckpointWriter::Add(std::string_view edge_path, std::vector<int64_t> shape,
                           std::span<const float> values) {
  state_->AddVariable(edge_path, Floats(std::move(shape), values));
}

void CheckpointWriter::AddInt64(std::string_view edge_path, int64_t value) {
  state_->AddVariable(edge_path, {.values = value});
}

void CheckpointWriter::AddString(std::string_view edge_path, std::string value) {
  state_->AddVariable(edge_path, {.values = std::move(value)});
}

void CheckpointWriter::AddSlot(std::string_view optimizer_path, std::string_view variable_path,
                               std::string_view slot_name, std::vector<int64_t> shape,
                               std::span<const float> values) {
  SlotPath slot{std::string(optimizer_path), std::string(variable_path), std::string(slot_name)};
  state_->AddTensor(SlotKey(slot), Floats(std::move(shape), values));
  state_->slots.insert(std::move(slot));
}

void CheckpointWriter::AddAlias(std::string_view edge_path, std::string_view name) {
  state_->aliases.emplace(edge_path, name);
}

void CheckpointWriter::Write(const std::string& prefix) const {
  BundleTensors tensors = state_->tensors;
  tensors[std::string(kObjectGraphKey)].values =
      SerializeObjectGraph(state_->variables, state_->slots, state_->aliases);
  WriteBundle(prefix, tensors);
}

}  // namespace boxwright
