#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "config/text/schema.h"

namespace boxwright::config {

// A setting that tutorials use and the schema never had.
struct InventedName {
  std::string_view name;
  std::string_view real;  // The field that takes its place, if one does.
  std::string_view advice;
};

const InventedName* FindInventedName(std::string_view name);

std::vector<std::string> FieldNames(const pb::Descriptor& type);

// The field of `type` that has this name, or that the name most likely stands for. Null if there is none,
// or no type.
const pb::FieldDescriptor* MeantField(const pb::Descriptor* type, std::string_view name);

// The name that is nearest to `word`, or else the first that holds it: coco_detection_metrics for "coco".
std::optional<std::string> MeantName(std::string_view word, const std::vector<std::string>& names);

}  // namespace boxwright::config
