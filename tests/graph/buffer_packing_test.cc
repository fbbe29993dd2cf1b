#include "graph/buffer_packing.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <vector>

#include "base/arithmetic.h"

namespace boxwright {
namespace {

int64_t Pack(std::vector<Buffer>& buffers, int64_t alignment) {
  std::vector<Buffer*> pointers;
  pointers.reserve(buffers.size());
  for (Buffer& buffer : buffers) pointers.push_back(&buffer);
  return PackBuffers(pointers, alignment);
}

TEST(PackBuffers, AChainTakesTurnsInTwoPlaces) {
  std::vector<Buffer> buffers = {{32, 0, 1}, {32, 1, 2}, {32, 2, 3}, {32, 3, 4}};
  EXPECT_EQ(Pack(buffers, 16), 64);
}

TEST(PackBuffers, SmallBuffersFillTheGapThatALargeOneLeaves) {
  std::vector<Buffer> buffers = {{64, 0, 0}, {48, 0, 1}, {32, 1, 1}, {32, 1, 1}};
  EXPECT_EQ(Pack(buffers, 16), 112);
}

TEST(PackBuffers, BuffersInUseAtOnceNeverOverlap) {
  EXPECT_TRUE(rc::check([] {
    const int64_t alignment = *rc::gen::element(1, 16);
    std::vector<Buffer> buffers(*rc::gen::inRange(0, 40));
    int64_t unshared = 0;
    for (Buffer& buffer : buffers) {
      buffer = {*rc::gen::inRange(1, 200), *rc::gen::inRange(0, 20)};
      buffer.last = buffer.first + *rc::gen::inRange(0, 8);
      unshared += RoundUp(buffer.size, alignment);
    }
    const int64_t total = Pack(buffers, alignment);
    RC_ASSERT(total <= unshared);
    for (const Buffer& a : buffers) {
      RC_ASSERT((a.offset >= 0 && a.offset % alignment == 0 && a.offset + a.size <= total));
      for (const Buffer& b : buffers) {
        if (&a == &b || a.last < b.first || b.last < a.first) continue;
        RC_ASSERT((a.offset + a.size <= b.offset || b.offset + b.size <= a.offset));
      }
    }
  }));
}

}  // namespace
}  // namespace boxwright
