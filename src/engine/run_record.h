#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "engine/time_fit.h"
#include "formats/checkpoint_reader.h"
#include "formats/checkpoint_writer.h"
#include "graph/precision.h"
#include "models/settings.h"

namespace boxwright {

// What a checkpoint holds beyond the original's: what it takes to go on exactly as an unbroken run would.
struct RunRecord {
  Dialect dialect = Dialect::kKeras;
  uint64_t seed = 0;
  int64_t position = 0;  // The samples read so far.
  int64_t batch_size = 0;
  int64_t micro_batch = 0;
  int64_t memory_bytes = 0;  // What was last asked for, if anything.
  int64_t records = 0;
  int pieces = 0;
  std::string instruction_set;
  Precision precision = Precision::kF32;
  int kernels = 1;  // Their version. Records of the first have neither this nor a precision.
  // Those of the workers after the primary.
  std::vector<int64_t> other_micro_batches;
  std::string device = "cpu";  // Or the GPU's name.
  std::optional<TimeFit> fit;
  bool has_stalled = false;  // It ended for want of better scores.

  int64_t workers() const { return std::ssize(other_micro_batches) + 1; }

  bool operator==(const RunRecord&) const = default;
};

std::string ToText(const RunRecord& record);
// `where` is to blame if it is malformed.
RunRecord RunRecordIn(const std::string& text, const std::string& where);

void AddRunRecord(const RunRecord& record, CheckpointWriter& checkpoint);
// None if the original wrote the checkpoint.
std::optional<RunRecord> ReadRunRecord(const CheckpointReader& checkpoint);

}  // namespace boxwright
