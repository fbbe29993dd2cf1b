#pragma once

#include <cstdint>

#include "data/record_index.h"

namespace boxwright {

// Tells records from others, wherever their files lie. It is of all their lengths, and of the whole of a few.
uint64_t Checksum(const RecordIndex& records);

}  // namespace boxwright
