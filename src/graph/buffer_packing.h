#pragma once

#include <cstdint>
#include <span>

namespace boxwright {

// Memory that is in use from step `first` to step `last`, both included.
struct Buffer {
  int64_t size = 0;
  int first = 0;
  int last = 0;
  int64_t offset = 0;
};

// Gives each buffer an offset, a multiple of `alignment`, so that no two in use at once overlap.
// Returns the size that holds them all.
int64_t PackBuffers(std::span<Buffer* const> buffers, int64_t alignment);

}  // namespace boxwright
