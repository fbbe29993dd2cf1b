#pragma once

#include <string>

#include "base/random.h"
#include "storage/input_file.h"

namespace boxwright::testing {

inline std::string Contents(const std::string& path) { return ReadFile(path, 1 << 26); }

// The bytes with one of them changed, or cut short.
inline std::string Damaged(std::string bytes, Random& random) {
  const size_t position = random.Below(bytes.size());
  if (random.Below(4) == 0) return bytes.substr(0, position);
  bytes[position] = static_cast<char>(bytes[position] ^ (1 + random.Below(255)));
  return bytes;
}

}  // namespace boxwright::testing
