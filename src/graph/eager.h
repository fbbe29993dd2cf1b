#pragma once

#include <vector>

#include "graph/binding.h"
#include "graph/precision.h"

// How a device with memory of its own runs a request, one op at a time. The LibTorch executor follows this
// plan and the forecast of a GPU's memory adds it up, so the two agree, and the forecast needs no LibTorch.
namespace boxwright {

struct EagerValue : BoundValue {
  bool narrow = false;      // It and its gradient are stored as bf16.
  bool overwrites = false;  // It takes the place of its first input.
  bool kept = false;        // The way back reads it.
  Value last_reader = 0;    // Itself, if nothing reads its numbers.
  int64_t moments = -1;     // Where the batch's means and then its variances go, if it needs them.
};

struct EagerPlan {
  std::vector<EagerValue> values;
  int64_t gradient_floats = 0;  // In training: laid out like the weights, and followed by the moments.
};

EagerPlan PlanEagerly(const Graph& graph, const Request& request, Precision precision);

// Whether an op reads the numbers of this input, and not only its shape.
bool ReadsNumbers(const Op& op, int input);
// The same for the way back.
bool ReadsGoingBack(const Op& op, int input);
bool ReadsItselfGoingBack(const Op& op);

// The padding that LibTorch's windows cannot give, as they pad both ends alike: below and to the right.
Size ExtraPadding(const Window& window, Size input);

}  // namespace boxwright
