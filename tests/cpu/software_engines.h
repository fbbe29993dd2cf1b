#pragma once

#include "cpu/kernels/pair_kernels.h"

namespace boxwright::cpu {

// The code of the AMX or the AVX512-BF16 engine, on software that does what Intel's manual says of each
// instruction. What would fault throws.
const PairKernels& InSoftware(Bfloat16Engine engine);

// To the nearest bf16, and of two as near to the even one. By arithmetic, unlike the kernels.
float RoundedToBfloat16(float value);

}  // namespace boxwright::cpu
