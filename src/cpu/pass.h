#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <span>
#include <vector>

#include "base/error.h"
#include "base/pages.h"
#include "base/thread_pool.h"
#include "cpu/matrices.h"
#include "graph/pass_random.h"

namespace boxwright::cpu {

// The floats in each of a worker's two buffers.
using ScratchSizes = std::array<int64_t, 2>;

inline ScratchSizes Larger(ScratchSizes a, ScratchSizes b) {
  return {std::max(a[0], b[0]), std::max(a[1], b[1])};
}

// What one thread keeps for itself.
class Worker {
 public:
  void Reserve(ScratchSizes sizes) {
    for (size_t slot = 0; slot < sizes.size(); ++slot) {
      if (std::ssize(scratch_[slot].span()) < sizes[slot]) scratch_[slot] = Pages(sizes[slot]);
    }
  }

  // One of two buffers for tiles. It holds anything, until the same slot is asked for again.
  Rows<float> Scratch(int slot, Extent extent) {
    Require(extent.rows * extent.channels <= std::ssize(scratch_.at(slot).span()),
            "a step uses more scratch than it declares");
    return {scratch_[slot].span().data(), extent.channels};
  }
  // The same buffer, with rows that suit a product.
  Rows<float> Tile(int slot, Extent extent) {
    return Scratch(slot, {extent.rows, PaddedStride(extent.channels)});
  }

 private:
  std::array<Pages, 2> scratch_;
};

// One of the parts of a parallel loop. Its sums are kept apart and added in the order of the index.
struct Piece {
  int64_t index;
  Worker& worker;
};

// What the steps of one pass share.
struct Pass {
  ThreadPool& pool;
  std::vector<Worker>& workers;
  float* arena = nullptr;
  std::span<const float> weights;
  std::span<float> gradients;
  PassRandom random{Random(0)};
  bool has_prepared_weights = false;  // The steps that prepare them find them as they left them.

  void ForEachPiece(int64_t count, const std::function<void(const Piece&)>& body) const {
    pool.ParallelFor(count, [&](int64_t index, int worker) { body({index, workers[worker]}); });
  }
};

}  // namespace boxwright::cpu
