#pragma once

#include <algorithm>

#include "cpu/tensor.h"
#include "graph/window.h"

namespace boxwright::cpu {

// Covers a batch of grids with tiles, numbered through the batch. Under a dilated window a tile's pixels lie
// that far apart, and tiles interleave.
class TileGrid {
 public:
  // The pixels of an image that go with each tile: `size` of them, starting `before` its corner.
  struct Patch {
    Size image;
    Size size;
    Size before = {0, 0};
  };

  TileGrid(Size grid, Size tile, int dilation)
      : tile_(tile),
        dilation_(dilation),
        down_(CountAlong(grid.height, tile.height, dilation)),
        across_(CountAlong(grid.width, tile.width, dilation)) {}

  int64_t per_image() const { return down_ * across_; }

  // Calls visit(line, columns, pixels) for each line of a tile's patch, with the columns that are in the
  // image.
  template <typename Visit>
  void ForEachLine(int64_t tile, const Patch& patch, const Visit& visit) const {
    const int64_t top = Start(tile / across_ % down_, tile_.height) - patch.before.height;
    const int64_t left = Start(tile % across_, tile_.width) - patch.before.width;
    const auto columns_before = [&](int64_t x) {
      return std::min<int64_t>(DivideUp(std::max<int64_t>(x - left, 0), dilation_), patch.size.width);
    };
    const Range columns = {columns_before(0), columns_before(patch.image.width)};
    for (int64_t line = 0; line < patch.size.height; ++line) {
      const int64_t y = top + line * dilation_;
      const Range inside = 0 <= y && y < patch.image.height ? columns : Range{};
      const int64_t corner = (tile / per_image() * patch.image.height + y) * patch.image.width + left;
      visit(line, inside, Run(corner + inside.begin * dilation_, inside.size(), dilation_));
    }
  }

 private:
  static int64_t CountAlong(int length, int tile, int dilation) {
    const int span = tile * dilation;
    return int64_t{length / span} * dilation + std::min(length % span, dilation);
  }

  int64_t Start(int64_t index, int tile) const {
    return index / dilation_ * dilation_ * tile + index % dilation_;
  }

  Size tile_;
  int dilation_;
  int64_t down_;
  int64_t across_;
};

}  // namespace boxwright::cpu
