#pragma once

#include <vector>

#include "config/proofreading/statements.h"
#include "config/text/schema.h"

namespace boxwright::config {

// Throws if the text is not a faulty config or label map, whichever `root` is, but another kind of file.
// Codes: config-format, label-map-format.
void RefuseOtherKindOfFile(const SourceText& source, const std::vector<Statement>& statements,
                           const pb::Descriptor& root);

}  // namespace boxwright::config
