#pragma once

#include <numeric>
#include <vector>

#include "imaging/image.h"

namespace boxwright {

// How many pixels of a picture, along each axis, will come to one pixel of the result.
struct Shrink {
  float down = 1;
  float across = 1;
};

// Some columns of a picture, ascending.
using Columns = std::vector<int>;

inline Columns ColumnsFrom(int left, int count) {
  Columns columns(count);
  std::iota(columns.begin(), columns.end(), left);
  return columns;
}

// One step of a LazyImage: a picture that computes pixels of a row on demand, as RGB floats.
class RowSource {
 public:
  RowSource() = default;
  RowSource(const RowSource&) = delete;
  RowSource& operator=(const RowSource&) = delete;
  virtual ~RowSource() = default;

  // Called once, first, with a region that holds all that will be read.
  virtual void Prepare(const Rect& region, Shrink shrink) = 0;
  // The columns, at least one, that are read from now on.
  virtual void Select(const Columns& columns) = 0;
  // Writes a pixel for each.
  virtual void Read(int y, float* rgb) = 0;
};

}  // namespace boxwright
