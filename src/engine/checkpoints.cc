#include "engine/checkpoints.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "formats/checkpoint_folder.h"
#include "formats/object_graph.h"

namespace boxwright {
namespace {

constexpr std::string_view kOptimizer = "optimizer";
constexpr std::string_view kAverageSlot = "average";
// The original keeps moving averages in an optimiser that wraps the real one. Its edge has had two names.
constexpr std::string_view kWrappedOptimizer = "optimizer/ema_base_optimizer";
constexpr std::string_view kOldWrappedOptimizer = "optimizer/base_optimizer";

bool IsTrained(const Variable& variable) { return variable.role == Variable::Role::kTrained; }

void AddWeights(const Graph& graph, std::span<const float> weights, CheckpointWriter& checkpoint) {
  for (const Variable& variable : graph.variables()) {
    checkpoint.Add(variable.path, variable.shape, variable.In(weights));
    if (!variable.alias.empty())
      checkpoint.AddAlias(variable.path.substr(0, variable.path.rfind('/')), variable.alias);
  }
}

// Returns whether the checkpoint has the slot for any variable. Those without keep their values.
bool ReadSlot(const CheckpointReader& checkpoint, const Graph& graph, std::string_view optimizer,
              std::string_view name, std::span<float> values) {
  bool found = false;
  for (const Variable& variable : graph.variables()) {
    const CheckpointEntry* entry = checkpoint.FindSlot(optimizer, variable.path, name);
    if (entry == nullptr) continue;
    checkpoint.Read(*entry, variable.In(values));
    found = true;
  }
  return found;
}

Error Mismatch(const CheckpointReader& checkpoint, std::string cause) {
  return {"checkpoint-mismatch", checkpoint.prefix(), std::move(cause),
          "Use the config that it was trained with. To train a changed model, use a new --model_dir."};
}

// A smaller model would find all that it looks for, and the rest would be lost at the next save.
void RefuseSurplus(const CheckpointReader& checkpoint, const std::set<const CheckpointEntry*>& used) {
  for (const CheckpointEntry& entry : checkpoint.entries()) {
    const std::string path = entry.key.substr(0, entry.key.find("/."));
    const bool is_weight = entry.key.starts_with("model/") && entry.key == VariableKey(path);
    if (!is_weight || used.contains(&entry)) continue;
    throw Mismatch(
        checkpoint,
        fmt::format("the checkpoint has {} of shape {}, but the config's model has no such variable", path,
                    ToString(entry.shape)));
  }
}

// Momentum and RMSProp both have a slot "momentum", of opposite signs.
std::optional<std::string_view> FindOptimizer(const CheckpointReader& checkpoint,
                                              const Optimizer& optimizer) {
  const std::vector<Optimizer::Constant> constants = optimizer.Constants();
  for (const std::string_view path : {kOptimizer, kWrappedOptimizer, kOldWrappedOptimizer}) {
    const auto agrees = [&](std::string_view name) {
      const bool saved = checkpoint.Find(fmt::format("{}/{}", path, name)) != nullptr;
      return saved == std::ranges::contains(constants, name, &Optimizer::Constant::name);
    };
    if (agrees("momentum") && agrees("rho") && agrees("beta_1")) return path;
  }
  return std::nullopt;
}

}  // namespace

std::string SaveState(const std::string& folder, const Graph& graph, const TrainingState& state,
                      const RunRecord& record, const std::vector<std::string>& spared) {
  const std::string_view optimizer = state.averages ? kWrappedOptimizer : kOptimizer;
  CheckpointWriter checkpoint;
  AddWeights(graph, state.weights.span(), checkpoint);
  for (const Variable& variable : graph.variables()) {
    if (!IsTrained(variable)) continue;
    for (const Optimizer::Slot& slot : state.optimizer.slots()) {
      checkpoint.AddSlot(optimizer, variable.path, slot.name, variable.shape,
                         variable.In(slot.values.span()));
    }
    if (state.averages) {
      checkpoint.AddSlot(kOptimizer, variable.path, kAverageSlot, variable.shape,
                         variable.In(state.averages->span()));
    }
  }
  const std::vector<Optimizer::Constant> constants = state.optimizer.Constants();
  for (const Optimizer::Constant& constant : constants) {
    checkpoint.Add(fmt::format("{}/{}", optimizer, constant.name), {}, {&constant.value, 1});
  }
  checkpoint.AddInt64(fmt::format("{}/iter", optimizer), state.step);
  checkpoint.AddInt64("step", state.step);
  checkpoint.AddInt64("save_counter", NextCheckpointNumber(folder));
  AddRunRecord(record, checkpoint);
  return PublishCheckpoint(folder, checkpoint, kCheckpointsKept, spared);
}

void SaveWeights(const std::string& folder, const Graph& graph, std::span<const float> weights,
                 const std::optional<RunRecord>& record) {
  CheckpointWriter checkpoint;
  AddWeights(graph, weights, checkpoint);
  checkpoint.AddInt64("save_counter", 1);
  if (record) AddRunRecord(*record, checkpoint);
  PublishExported(folder, checkpoint);
}

std::optional<int64_t> ReadStep(const CheckpointReader& checkpoint) {
  const CheckpointEntry* entry = checkpoint.has_object_graph() ? checkpoint.Find("step") : nullptr;
  return entry == nullptr ? std::nullopt : std::optional(checkpoint.ReadInt64(*entry));
}

Dialect ReadDialect(const CheckpointReader& checkpoint) {
  return ReadRunRecord(checkpoint).value_or(RunRecord()).dialect;
}

// The same change in the class head's shape could come from other anchors, but then an SSD's box head changes
// too.
void RequireClassCount(const CheckpointReader& checkpoint, const Network& network, int classes) {
  const auto differs = [&](VariableId id) {
    const Variable& variable = network.graph.variables()[id];
    const CheckpointEntry* entry = checkpoint.has_object_graph() ? checkpoint.Find(variable.path) : nullptr;
    return entry != nullptr && !entry->shape.empty() && entry->shape != variable.shape;
  };
  if (!differs(network.class_kernel) || std::ranges::any_of(network.anchor_kernels, differs)) return;
  const Variable& head = network.graph.variables()[network.class_kernel];
  const int64_t anchors = head.shape.back() / (classes + network.background_columns);
  const int64_t saved = checkpoint.Find(head.path)->shape.back();
  if (anchors == 0 || saved % anchors != 0 || saved == head.shape.back()) return;
  throw Error("checkpoint-classes", checkpoint.prefix(),
              fmt::format("it was trained with num_classes {}, but the config now has {}",
                          saved / anchors - network.background_columns, classes),
              "Set num_classes back. To learn other classes, name it as fine_tune_checkpoint, and give "
              "--model_dir a new folder.");
}

void RequireFit(const CheckpointReader& checkpoint, const Graph& graph) {
  if (!checkpoint.has_object_graph()) {
    throw Error("checkpoint-unsupported", checkpoint.prefix(), "this is a TensorFlow 1 checkpoint",
                "Name it as fine_tune_checkpoint, and train into another folder.");
  }
  std::set<const CheckpointEntry*> used;
  for (const Variable& variable : graph.variables()) {
    const CheckpointEntry* entry = checkpoint.Find(variable.path);
    if (entry == nullptr || entry->shape != variable.shape) {
      throw Mismatch(checkpoint,
                     fmt::format("the config's model has {} of shape {} ({}), but the checkpoint has {}",
                                 variable.label, ToString(variable.shape), variable.path,
                                 entry == nullptr ? "no such variable" : ToString(entry->shape)));
    }
    used.insert(entry);
  }
  RefuseSurplus(checkpoint, used);
}

Findings RestoreWeights(const CheckpointReader& checkpoint, const Graph& graph, bool averages,
                        std::span<float> weights) {
  RequireFit(checkpoint, graph);
  for (const Variable& variable : graph.variables())
    checkpoint.Read(*checkpoint.Find(variable.path), variable.In(weights));
  if (!averages || ReadSlot(checkpoint, graph, kOptimizer, kAverageSlot, weights)) return {};
  // An export has the averages in the weights' place.
  if (ReadRunRecord(checkpoint) && !ReadStep(checkpoint)) return {};
  return {{Severity::kWarning, "checkpoint-no-averages", checkpoint.prefix(),
           "it holds no moving averages, so the weights themselves are used",
           "Set use_moving_averages: false in eval_config."}};
}

Findings RestoreState(const CheckpointReader& checkpoint, const Graph& graph, TrainingState& state) {
  RestoreWeights(checkpoint, graph, false, state.weights.span());
  state.step = ReadStep(checkpoint).value();
  if (state.averages) {
    std::ranges::copy(state.weights.span(), state.averages->span().begin());
    // At step 0 the original's averages are still zeros.
    if (state.step > 0) ReadSlot(checkpoint, graph, kOptimizer, kAverageSlot, state.averages->span());
  }
  bool found = false;
  if (const std::optional<std::string_view> optimizer = FindOptimizer(checkpoint, state.optimizer)) {
    for (Optimizer::Slot& slot : state.optimizer.slots()) {
      found = ReadSlot(checkpoint, graph, *optimizer, slot.name, slot.values.span()) || found;
    }
  }
  if (found || state.step == 0) return {};
  return {{Severity::kWarning, "checkpoint-no-optimizer", checkpoint.prefix(),
           "it holds no state for the config's optimiser, which starts from rest",
           "If you did not mean to change the optimiser, stop and change it back."}};
}

}  // namespace boxwright
