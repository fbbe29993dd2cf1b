#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "config/text/source_text.h"

namespace boxwright::config {

// A text is cut off here. A label map of 30,000 classes has half as many.
inline constexpr size_t kMaxStatements = 300'000;

// What a person would take for one thing in the text: "name {", "}", or "name: value".
struct Statement {
  enum class Kind : uint8_t { kOpen, kClose, kValue, kStray };

  Kind kind = Kind::kStray;
  std::string name;
  std::string separator;  // ":", "=" or none.
  std::string value;      // As written, right or wrong. Of a stray statement, all of it.
  Position start;
  Position value_start;
  int indent = 0;  // Of its line.
};

// Groups protobuf's tokens, and takes any text. It judges nothing, and braces need not pair up.
std::vector<Statement> ReadStatements(const SourceText& source);

}  // namespace boxwright::config
