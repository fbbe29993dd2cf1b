#include "engine/run_record.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "formats/table.h"

namespace boxwright {
namespace {

constexpr std::string_view kPath = "boxwright";
constexpr int kFormat = 1;

// Records from before there was a choice have none.
Precision PrecisionIn(const nlohmann::json& json, const std::string& where) {
  const std::string name = json.value("precision", std::string(Name(Precision::kF32)));
  if (const std::optional<Precision> precision = PrecisionNamed(name)) return *precision;
  throw CorruptCheckpoint(where, fmt::format("the record of the run has the precision {:.40?}", name));
}

}  // namespace

NLOHMANN_JSON_SERIALIZE_ENUM(Dialect,  // NOLINT: the macro's own names.
                             {{Dialect::kKeras, "keras"},
                              {Dialect::kSlim, "slim"},
                              {Dialect::kTorch, "torch"}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RunRecord, dialect, seed, position, batch_size, micro_batch, memory_bytes,
                                   records, pieces, instruction_set)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TimeFit, seconds, most_steps, spent, from_step, from_position, last_step)

std::string ToText(const RunRecord& record) {
  nlohmann::json json = record;
  json["precision"] = Name(record.precision);
  json["kernels"] = record.kernels;
  json["device"] = record.device;
  json["format"] = kFormat;
  if (record.workers() > 1) json["other_micro_batches"] = record.other_micro_batches;
  if (record.fit) json["fit"] = *record.fit;
  if (record.has_stalled) json["has_stalled"] = true;
  return json.dump();
}

RunRecord RunRecordIn(const std::string& text, const std::string& where) {
  try {
    const auto json = nlohmann::json::parse(text);
    if (json.at("format").is_number() && json.at("format") > kFormat) {
      throw Error("checkpoint-unsupported", where,
                  fmt::format("a later Boxwright wrote it, in format {}", json.at("format").dump()),
                  "Upgrade Boxwright.");
    }
    if (std::ranges::none_of(json, &nlohmann::json::is_number_float)) {
      auto record = json.get<RunRecord>();
      record.precision = PrecisionIn(json, where);
      record.kernels = json.value("kernels", record.kernels);
      record.other_micro_batches = json.value("other_micro_batches", record.other_micro_batches);
      record.device = json.value("device", record.device);
      if (json.contains("fit")) record.fit = json.at("fit").get<TimeFit>();
      record.has_stalled = json.value("has_stalled", false);
      return record;
    }
  } catch (const nlohmann::json::exception& error) {
    throw CorruptCheckpoint(where, fmt::format("the record of the run is malformed ({:.200})", error.what()));
  }
  throw CorruptCheckpoint(where, "the record of the run has a number that is not whole");
}

void AddRunRecord(const RunRecord& record, CheckpointWriter& checkpoint) {
  checkpoint.AddString(kPath, ToText(record));
}

std::optional<RunRecord> ReadRunRecord(const CheckpointReader& checkpoint) {
  const CheckpointEntry* entry = checkpoint.has_object_graph() ? checkpoint.Find(kPath) : nullptr;
  if (entry == nullptr) return std::nullopt;
  return RunRecordIn(checkpoint.ReadString(*entry), checkpoint.prefix());
}

}  // namespace boxwright
