#include "engine/run_record.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/error.h"

namespace boxwright {
namespace {

constexpr std::string_view kPath = "boxwright";
constexpr int kFormat = 1;

}  // namespace

NLOHMANN_JSON_SERIALIZE_ENUM(Dialect,  // NOLINT: the macro's own names.
                             {{Dialect::kKeras, "keras"},
                              {Dialect::kSlim, "slim"},
                              {Dialect::kTorch, "torch"}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RunRecord, dialect, seed, position, batch_size, micro_batch, memory_bytes,
                                   records, pieces, instruction_set)

void AddRunRecord(const RunRecord& record, CheckpointWriter& checkpoint) {
  nlohmann::json json = record;
  json["format"] = kFormat;
  checkpoint.AddString(kPath, json.dump());
}

std::optional<RunRecord> ReadRunRecord(const CheckpointReader& checkpoint) {
  const CheckpointEntry* entry = checkpoint.has_object_graph() ? checkpoint.Find(kPath) : nullptr;
  if (entry == nullptr) return std::nullopt;
  const auto json = nlohmann::json::parse(checkpoint.ReadString(*entry));
  if (json.at("format") > kFormat) {
    throw Error("checkpoint-unsupported", checkpoint.prefix(),
                fmt::format("a later Boxwright wrote it, in format {}", json.at("format").dump()),
                "Upgrade Boxwright.");
  }
  return json.get<RunRecord>();
}

}  // namespace boxwright
