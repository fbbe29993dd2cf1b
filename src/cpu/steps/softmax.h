#pragma once

#include <algorithm>
#include <numeric>

#include "cpu/kernels/rows.h"
#include "cpu/kernels/score_kernels.h"

namespace boxwright::cpu {

// Writes exp((logit - the row's largest) / scale) to `out`, whose rows are contiguous, and then calls
// finish(row, the largest, the row's sum).
template <typename Finish>
void ExponentiateRows(Extent extent, Rows<const float> logits, float scale, Rows<float> out,
                      const Finish& finish) {
  const auto largest = [&](int64_t row) {
    return *std::max_element(logits[row], logits[row] + extent.channels);
  };
  for (int64_t row = 0; row < extent.rows; ++row) {
    const float top = largest(row);
    for (int64_t c = 0; c < extent.channels; ++c) out[row][c] = (logits[row][c] - top) / scale;
  }
  ScoreKernels::Get().exponential({out.data, static_cast<size_t>(extent.rows * extent.channels)});
  for (int64_t row = 0; row < extent.rows; ++row) {
    finish(row, largest(row), std::reduce(out[row], out[row] + extent.channels));
  }
}

}  // namespace boxwright::cpu
