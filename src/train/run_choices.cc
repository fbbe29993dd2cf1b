#include "train/run_choices.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "cpu/kernels/instruction_set.h"
#include "train/memory_plan.h"

namespace boxwright {
namespace {

// The best there is, unless the run was held to less. One in f32 was not held back by leaving AMX idle.
std::string SetToKeep(const RunRecord& record) {
  const std::vector<std::string> available = cpu::AvailableInstructionSets();
  const bool was_held =
      std::ranges::contains(available, record.instruction_set) &&
      record.instruction_set != cpu::UsedInstructionSet(available.front(), record.precision);
  return was_held ? record.instruction_set : available.front();
}

}  // namespace

RunChoices::RunChoices(std::optional<RunRecord> saved, std::string where, const MachineOptions& machine,
                       std::optional<uint64_t> seed)
    : saved_(std::move(saved)), where_(std::move(where)), machine_(machine) {
  record_ = saved_.value_or(RunRecord{.precision = machine.ChosenPrecision()});
  // Other kernels cannot repeat the run in any case, and make something else of its pieces.
  if (std::exchange(record_.kernels, cpu::Tuning::kVersion) != cpu::Tuning::kVersion || !saved_)
    record_.pieces = cpu::Tuning::PiecesFor(machine.ThreadCount());
  const Precision precision = machine.precision.value_or(record_.precision);
  record_.instruction_set =
      cpu::UsedInstructionSet(machine.instruction_set.value_or(SetToKeep(record_)), precision);
  record_.precision = precision;
  machine_.instruction_set = machine.instruction_set.value_or(record_.instruction_set);
  machine_.precision = precision;
  record_.device = machine.DeviceName();
  record_.seed = seed.value_or(record_.seed);
  record_.memory_bytes = machine.memory_bytes.value_or(record_.memory_bytes);
}

std::optional<int64_t> RunChoices::SplitToKeep(int64_t batch) const {
  if (!saved_ || saved_->batch_size != batch || saved_->memory_bytes != record_.memory_bytes ||
      saved_->precision != record_.precision || saved_->workers() != machine_.workers ||
      saved_->device != record_.device)
    return std::nullopt;
  return saved_->micro_batch;
}

Findings RunChoices::SetSplit(const Graph& graph, int64_t batch, int64_t micro_batch) {
  record_.batch_size = batch;
  record_.micro_batch = micro_batch;
  if (!StarvesBatchNorm(graph, batch, micro_batch)) return {};
  const bool is_shared = micro_batch == DivideUp(batch, machine_.workers);
  const std::string limit = machine_.gpu ? "--gpu_memory" : "--memory";
  return {{Severity::kWarning, "batch-parts-small", is_shared ? "--num_workers" : limit,
           fmt::format("batch norm sees only {} of the batch's {} images at once, which learns less well",
                       record_.micro_batch, batch),
           is_shared ? "Raise batch_size, which is for all the workers together, or use fewer."
                     : "Give " + limit + " a larger figure, or use smaller images."}};
}

Findings RunChoices::Departures() const {
  if (!saved_) return {};
  std::vector<std::string> changes;
  const auto compare = [&](std::string_view name, auto field) {
    if ((*saved_).*field == record_.*field) return;
    changes.push_back(fmt::format("{} {} is now {}", name, (*saved_).*field, record_.*field));
  };
  compare("seed", &RunRecord::seed);
  compare("device", &RunRecord::device);
  if (!machine_.gpu) compare("instruction set", &RunRecord::instruction_set);
  if (saved_->precision != record_.precision) {
    changes.push_back(
        fmt::format("precision {} is now {}", Name(saved_->precision), Name(record_.precision)));
  }
  compare("version of the kernels", &RunRecord::kernels);
  compare("batch size", &RunRecord::batch_size);
  compare("number of records", &RunRecord::records);
  compare("images at once", &RunRecord::micro_batch);
  if (saved_->workers() != record_.workers()) {
    changes.push_back(
        fmt::format("number of workers {} is now {}, which keeps the photos of each step but groups "
                    "them otherwise for batch norm and rounding",
                    saved_->workers(), record_.workers()));
  } else {
    compare("images at once on the other workers", &RunRecord::other_micro_batches);
  }
  if (changes.empty()) return {};
  return {
      {Severity::kWarning, "resume-differs", where_,
       fmt::format("the run will not repeat an unbroken one exactly: {}", fmt::join(changes, "; ")),
       "Nothing is lost. To repeat it, resume with the same flags, workers, memory, Boxwright and kind of "
       "processor."}};
}

}  // namespace boxwright
