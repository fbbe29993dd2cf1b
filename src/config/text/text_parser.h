#pragma once

#include <google/protobuf/text_format.h>

#include <map>
#include <string_view>
#include <utility>

#include "config/text/schema.h"
#include "config/text/source_text.h"

namespace boxwright::config {

// Twice as deep as the schema goes.
inline constexpr int kMaxNesting = 16;

// Merges the text into `message` as the original does: a later value replaces an earlier one.
// Throws config-syntax for the first fault, in protobuf's words.
void MergeText(const SourceText& source, pb::Message& message,
               pb::TextFormat::ParseInfoTree* places = nullptr);

// How many values each "field: [1, 2]" of a sound text holds, by the line and column of the field's name.
using ListLengths = std::map<std::pair<int, int>, int>;
ListLengths MeasureLists(std::string_view text);

// Whether the text would merge into a message of this type.
bool Parses(std::string_view text, const pb::Descriptor& type);

}  // namespace boxwright::config
