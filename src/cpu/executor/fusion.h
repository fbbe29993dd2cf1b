#pragma once

#include "cpu/executor/program.h"

namespace boxwright::cpu {

// Makes the tensors and the steps for the program's values.
void Fuse(const Graph& graph, bool training, const Tuning& tuning, Program& program);

}  // namespace boxwright::cpu
