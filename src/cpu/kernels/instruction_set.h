#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "graph/precision.h"

namespace boxwright::cpu {

// Those that this processor runs, best first: of "amx", "avx512_bf16", "avx512", "avx2" and "baseline".
std::vector<std::string> AvailableInstructionSets();

// What a pass uses of a set: in f32, the two that multiply bf16 are "avx512". An unknown name is kept.
std::string UsedInstructionSet(std::string_view name, Precision precision);

// Holds the kernels to one of them. Executors that were compiled under another limit must not be used.
void LimitInstructionSet(std::string_view name);

// What multiplies bf16.
enum class Bfloat16Engine { kEmulated, kAvx512, kAmx };

// The best that this processor has within the limit.
Bfloat16Engine ChosenBfloat16Engine();

}  // namespace boxwright::cpu
