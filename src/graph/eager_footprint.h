#pragma once

#include "graph/eager.h"

namespace boxwright {

// What the plan's arrays come to at their most, and what the host holds to hand them over. The libraries'
// own memory is no part of it.
Footprint EagerFootprint(const Graph& graph, const EagerPlan& plan, Precision precision);

}  // namespace boxwright
