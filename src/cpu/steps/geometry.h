#pragma once

#include <algorithm>
#include <vector>

#include "cpu/tensor.h"
#include "graph/window.h"

namespace boxwright::cpu {

// One place in a window, as an offset in pixels.
struct TapOffset {
  int y = 0;
  int x = 0;
  int index = 0;  // Row-major in the window.
};

// Which pixels of a batch of images a grid of positions reads: position (i, j) reads (i, j) * stride + tap.
struct Gather {
  Size grid;
  Size image;
  int stride = 1;
  std::vector<TapOffset> taps = {{}};

  static Gather Identity(Size size) { return {size, size}; }

  int64_t positions_per_image() const { return Pixels(grid); }
  bool IsIdentity() const {
    return grid == image && stride == 1 && taps.size() == 1 && taps[0].y == 0 && taps[0].x == 0;
  }

  // The stretch of pixels that some positions read; empty if they pass over most of it.
  Range Span(Range positions) const;

  // For a range of positions, counted through the batch, calls inside(position, tap, pixels) and
  // outside(position, tap, count) on runs of them. `position` counts from the start of the range.
  template <typename Inside, typename Outside>
  void ForEachRun(Range positions, const Inside& inside, const Outside& outside) const {
    if (IsIdentity()) return inside(0, 0, Run(positions));
    for (int64_t at = positions.begin; at < positions.end;) {
      const int64_t line = at / grid.width;
      const int64_t begin = at % grid.width;
      const int64_t end = std::min<int64_t>(grid.width, begin + positions.end - at);
      const int64_t origin = at - begin - positions.begin;
      for (int tap = 0; tap < std::ssize(taps); ++tap) {
        const int64_t y = line % grid.height * stride + taps[tap].y;
        const int64_t x = taps[tap].x;
        const bool in_image = 0 <= y && y < image.height;
        const int64_t low =
            in_image ? std::clamp(DivideUp(std::max<int64_t>(-x, 0), stride), begin, end) : end;
        const int64_t high = std::clamp(DivideUp(std::max<int64_t>(image.width - x, 0), stride), low, end);
        const int64_t pixel = (line / grid.height * image.height + y) * image.width + low * stride + x;
        if (begin < low) outside(origin + begin, tap, low - begin);
        if (low < high) inside(origin + low, tap, Run(pixel, high - low, stride));
        if (high < end) outside(origin + high, tap, end - high);
      }
      at += end - begin;
    }
  }
};

// Lays the taps of each position side by side, with zeros for the padding.
template <typename Read>
Rows<const float> GatherTile(const Gather& gather, Range positions, int64_t channels, Rows<float> tile,
                             const Read& read) {
  gather.ForEachRun(
      positions, [&](int64_t position, int tap, Run run) { read(run, tile.From(position, tap * channels)); },
      [&](int64_t position, int tap, int64_t count) {
        for (int64_t row = position; row < position + count; ++row)
          std::fill_n(tile[row] + tap * channels, channels, 0.F);
      });
  return tile;
}

// What each output of a window reads.
Gather ForwardGather(const Window& window, Size input);

// The inputs that lie alike between strides, and the outputs that they reach. Going over these, a backward
// pass gathers like a forward one, and no two threads write to one pixel.
struct Phase {
  Gather input;   // One tap.
  Gather output;  // No taps if the window skips these inputs.
};

std::vector<Phase> BackwardPhases(const Window& window, Size input);

}  // namespace boxwright::cpu
