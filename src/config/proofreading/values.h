#pragma once

#include <optional>
#include <string>

#include "config/proofreading/statements.h"
#include "config/text/schema.h"

namespace boxwright::config {

struct ValueFault {
  std::string code;
  std::string cause;  // Follows the field's path.
  std::string fix;
  std::optional<std::string> correction;  // The value that was nearly certainly meant.
};

// What is wrong with the value that the statement gives the field, if protobuf's parser does not take it.
std::optional<ValueFault> JudgeValue(const pb::FieldDescriptor& field, const Statement& statement);

}  // namespace boxwright::config
