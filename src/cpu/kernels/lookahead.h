#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "cpu/kernels/rows.h"

namespace boxwright::cpu {

// Memory that will be needed soon. A kernel that is busy multiplying asks for it a little at a time, so that
// arithmetic and waiting for memory overlap. It changes no result.
class Lookahead {
 public:
  // Fetches one stretch at an even pace.
  class Walk {
   public:
    Walk(const void* first, int64_t step) : at_(static_cast<const char*>(first)), step_(step) {}

    void Step() {
      __builtin_prefetch(at_, 0, kSecondCache);
      at_ += step_;
    }
    Walk ByLines() const { return {at_, kLineBytes}; }

   private:
    static constexpr int kSecondCache = 2;

    const char* at_;
    int64_t step_;
  };

  // The work is shared among the next `calls` kernels.
  explicit Lookahead(int calls = 1) : calls_(calls) {}

  // The rows are never read, so they may run past the end of their array.
  template <typename T>
  void Add(Extent extent, Rows<T> rows) {
    if (extent.rows <= 0) return;
    if (extent.channels == rows.stride) extent = {1, extent.rows * extent.channels};
    constexpr int64_t kBytes = sizeof(T);
    areas_.at(count_++) = {{reinterpret_cast<const char*>(rows.data), rows.stride * kBytes},
                           extent.rows,
                           extent.channels * kBytes};
  }

  // A kernel says how many steps it will take, and then takes them in walks.
  void Pace(int64_t steps) {
    if (next_ == count_) return;
    int64_t bytes = -done_;
    for (int i = next_; i < count_; ++i) bytes += areas_[i].rows * areas_[i].row_bytes;
    step_ = std::min(bytes / std::max<int64_t>(steps * calls_--, 1) + 1, kLineBytes);
  }

  Walk Take(int64_t steps) {
    if (next_ == count_) return {this, 0};
    Area& area = areas_[next_];
    const Walk walk(area.first.data + done_, step_);
    done_ += steps * step_;
    if (done_ >= area.row_bytes) {
      done_ = 0;
      area.first = area.first.From(1);
      if (--area.rows == 0) ++next_;
    }
    return walk;
  }

  // Takes them all at once.
  void Fetch(int64_t steps) {
    if (next_ == count_) return;
    const int64_t lines = (done_ % kLineBytes + steps * step_) / kLineBytes;
    Walk walk = Take(steps).ByLines();
    for (int64_t line = 0; line < lines; ++line) walk.Step();
  }

 private:
  static constexpr int64_t kLineBytes = 64;

  struct Area {
    Rows<const char> first;
    int64_t rows = 0;
    int64_t row_bytes = 0;
  };

  std::array<Area, 16> areas_;
  int calls_;
  int next_ = 0;
  int count_ = 0;
  int64_t done_ = 0;  // Of the next area's first row.
  int64_t step_ = 0;
};

}  // namespace boxwright::cpu
