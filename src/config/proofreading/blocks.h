#pragma once

#include <vector>

#include "base/tally.h"
#include "config/proofreading/statements.h"
#include "config/text/schema.h"

// Finds where the blocks of a text were meant to end. In the results each opening statement has its closing
// one. Nesting beyond kMaxNesting throws config-syntax.

namespace boxwright::config {

// Adds the braces that are missing and drops those that are too many, with a fault for each. The schema says
// between which fields they are, and the indentation which block is to blame.
std::vector<Statement> PairBraces(const std::vector<Statement>& statements, const pb::Descriptor& root,
                                  const SourceText& source, Tally& faults);

// Whether blocks are made by indentation alone, as in YAML.
bool IsNestedByIndentation(const std::vector<Statement>& statements);
// Gives those blocks braces, and drops the stray statements.
std::vector<Statement> BracesForIndentation(const std::vector<Statement>& statements);

}  // namespace boxwright::config
