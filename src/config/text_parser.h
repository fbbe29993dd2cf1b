#pragma once

#include <google/protobuf/text_format.h>

#include "config/schema.h"
#include "config/source_text.h"

namespace boxwright::config {

// Merges the text into `message` as the original does: a later value replaces an earlier one.
// Throws config-syntax, config-unknown-field or config-unknown-value for the first fault.
void MergeText(const SourceText& source, pb::Message& message,
               pb::TextFormat::ParseInfoTree* places = nullptr);

}  // namespace boxwright::config
