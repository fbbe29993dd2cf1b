#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "cpu/step.h"
#include "graph/binding.h"
#include "graph/timetable.h"

namespace boxwright::cpu {

// A request as fused steps, with a place in the arena for each of their buffers.
struct Program {
  std::vector<BoundValue> values;
  std::deque<Tensor> tensors;
  std::vector<Tensor*> tensor_of;  // For each value that is stored.
  std::vector<std::unique_ptr<Step>> steps;
  std::vector<Timetable::Action> actions;  // Step i's kForward is action i.
  std::vector<int64_t> usage;              // The timetable's.
  ScratchSizes scratch = {};
  int64_t arena_floats = 0;
  double work = 0;
  double recomputed = 0;
};

// `tuning` must outlive the program.
Program Compile(const Graph& graph, const Request& request, const Tuning& tuning);

}  // namespace boxwright::cpu
