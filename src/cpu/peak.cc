#include "cpu/peak.h"

#include <algorithm>

#include "base/pages.h"
#include "base/stopwatch.h"
#include "cpu/matrices.h"

namespace boxwright::cpu {

double MeasurePeak(ThreadPool& pool, Precision precision) {
  constexpr int64_t kRows = 96;
  constexpr int64_t kColumns = 256;
  constexpr int64_t kDepth = 256;
  constexpr int kProducts = 40;
  constexpr int kTrials = 8;
  const int64_t stride = PaddedStride(kDepth);
  const int64_t floats = 2 * kRows * stride + PackedMatrix::Size({kDepth, kColumns}, precision);
  Pages room(floats * pool.size());
  std::ranges::fill(room.span(), 1.F);
  double best = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    const Stopwatch stopwatch;
    pool.ParallelFor(int64_t{kProducts} * pool.size(), [&](int64_t, int worker) {
      const Rows<float> rows = {&room.span()[worker * floats], stride};
      const Panels right = PackedMatrix(rows[2 * kRows], kDepth, precision).From(0);
      Multiply({kRows, kColumns, kDepth, Elements::Of(rows), right, rows.From(kRows)}, precision);
    });
    best = std::max(best, 2.0 * kRows * kColumns * kDepth * kProducts * pool.size() / stopwatch.Seconds());
  }
  return best;
}

}  // namespace boxwright::cpu
