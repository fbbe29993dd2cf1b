#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "storage/system/scratch_file.h"

// Each file in targets/ defines Seeds and Run for one parser. by_libfuzzer.cc and by_seed.cc drive them.

namespace boxwright::fuzz {

// Good inputs: Run throws for none of them.
std::vector<std::string> Seeds();

// Parses any bytes, and may refuse them with an Error. Anything else that it throws is a fault, so
// properties are stated with Require.
void Run(std::string_view input);

template <typename Action>
bool IsAccepted(const Action& action) {
  try {
    action();
    return true;
  } catch (const Error&) {
    return false;
  }
}

// A path in a folder that lasts as long as the process.
std::string ScratchPath(std::string_view name);
// Writes there, without waiting for the disk, and returns the path.
std::string ScratchFile(std::string_view name, std::string_view bytes);

// Several byte strings as one input, and back. There is always at least one.
std::string Joined(const std::vector<std::string>& parts);
std::vector<std::string> Parts(std::string_view input);

}  // namespace boxwright::fuzz
