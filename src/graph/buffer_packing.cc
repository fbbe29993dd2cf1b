#include "graph/buffer_packing.h"

#include <algorithm>
#include <functional>
#include <vector>

#include "base/arithmetic.h"

namespace boxwright {

// Largest first, each in the lowest gap that it fits.
int64_t PackBuffers(std::span<Buffer* const> buffers, int64_t alignment) {
  std::vector<Buffer*> by_size(buffers.begin(), buffers.end());
  std::ranges::stable_sort(by_size, std::greater(), &Buffer::size);
  std::vector<const Buffer*> by_offset;
  int64_t total = 0;
  for (Buffer* buffer : by_size) {
    buffer->offset = 0;
    for (const Buffer* other : by_offset) {
      if (other->last < buffer->first || buffer->last < other->first) continue;
      if (buffer->offset + buffer->size <= other->offset) break;
      buffer->offset = std::max(buffer->offset, RoundUp(other->offset + other->size, alignment));
    }
    by_offset.insert(std::ranges::upper_bound(by_offset, buffer->offset, {}, &Buffer::offset), buffer);
    total = std::max(total, buffer->offset + buffer->size);
  }
  return total;
}

}  // namespace boxwright
