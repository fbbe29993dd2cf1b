#pragma once

#include "base/thread_pool.h"
#include "graph/precision.h"

namespace boxwright::cpu {

// The operations a second that all threads reach on a product in cache. It takes a few hundredths of a
// second.
double MeasurePeak(ThreadPool& pool, Precision precision);

}  // namespace boxwright::cpu
