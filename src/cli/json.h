#pragma once

#include <nlohmann/json.hpp>

#include "detection/data_set_summary.h"
#include "train/detecting.h"
#include "train/scoring.h"
#include "train/training.h"

// Results as --json prints them.
namespace boxwright::cli {

using Json = nlohmann::ordered_json;

template <typename T>
Json OrNull(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

std::string ToText(const Json& json);

Json ToJson(const Findings& findings);
Json ToJson(const std::vector<DataSetSummary>& data_sets);
void AddDevice(const MachineOptions& machine, Json& document);
Json ToJson(const TrainResult& result);
Json ToJson(const ScoreResult& result, const LabelMap& labels);
Json ToJson(const PhotoResult& result, const LabelMap& labels);

}  // namespace boxwright::cli
