#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace boxwright::cpu {

// Those that this processor runs, best first: of "avx512", "avx2" and "baseline".
std::vector<std::string> AvailableInstructionSets();

// Holds the kernels to one of them. Call it before any pass, and once in a process.
void LimitInstructionSet(std::string_view name);

}  // namespace boxwright::cpu
