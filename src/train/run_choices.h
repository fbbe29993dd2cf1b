#pragma once

#include <optional>
#include <string>

#include "base/error.h"
#include "engine/run_record.h"
#include "train/rig.h"

// Choices that change a run's results. A flag comes first, then what the run chose before, then the machine.
namespace boxwright {

class RunChoices {
 public:
  // `where` names the checkpoint that `saved` is from.
  RunChoices(std::optional<RunRecord> saved, std::string where, const MachineOptions& machine,
             std::optional<uint64_t> seed);

  // The micro-batch of the resumed run, unless its batch, its --memory, precision, device or workers have
  // changed.
  std::optional<int64_t> SplitToKeep(int64_t batch) const;
  // Warns of parts too small for batch norm.
  Findings SetSplit(const Graph& graph, int64_t batch, int64_t micro_batch);
  bool KeepsSplit() const { return saved_ && saved_->micro_batch == record_.micro_batch; }

  // Its dialect, position and records are for the caller to set.
  RunRecord& record() { return record_; }
  // The machine that was given, with the instruction set and the precision that were chosen.
  const MachineOptions& machine() const { return machine_; }
  // A warning if the run cannot go on as it would have.
  Findings Departures() const;

 private:
  std::optional<RunRecord> saved_;
  std::string where_;
  RunRecord record_;
  MachineOptions machine_;
};

}  // namespace boxwright
