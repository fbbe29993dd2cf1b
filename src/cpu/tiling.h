#pragma once

#include "base/arithmetic.h"
#include "cpu/matrices.h"
#include "cpu/tuning.h"

namespace boxwright::cpu {

// Cuts rows into parts, which threads take, and each part into tiles that fit the cache.
class Tiling {
 public:
  Tiling() = default;
  // The count of parts is a power of two, so that it divides evenly among the usual thread counts.
  Tiling(int64_t rows, int64_t floats_per_row, int64_t max_parts, const Tuning& tuning)
      : rows_(rows),
        tile_rows_(
            std::max(tuning.tile_floats / floats_per_row / kBlockRows * kBlockRows, tuning.min_tile_rows)),
        parts_(static_cast<int64_t>(std::bit_floor<uint64_t>(
            std::max<int64_t>(std::min(max_parts, rows / (kTilesAPart * tile_rows_)), 1)))) {
    SpreadOver(std::min({max_parts, tuning.wanted_pieces(), DivideUp(rows, tile_rows_)}), 1);
  }

  // For work that has no weights to read, so that a tile may be a single row.
  static Tiling OfAnyHeight(int64_t rows, int64_t floats_per_row, Tuning tuning) {
    tuning.min_tile_rows = 1;
    return {rows, floats_per_row, tuning.pieces, tuning};
  }

  // Has so many parts if they can each have some rows, even fewer than a tile.
  void SpreadOver(int64_t parts, int64_t least_rows = 2 * kBlockRows) {
    const auto most = static_cast<uint64_t>(std::min(parts, rows_ / least_rows));
    parts_ = std::max(parts_, static_cast<int64_t>(std::bit_floor(most)));
  }

  int64_t parts() const { return parts_; }
  int64_t most_tile_rows() const { return std::min(tile_rows_, DivideUp(rows_, parts_)); }

  // Calls visit(rows) for each tile. A part past the last has none.
  template <typename Visit>
  void ForEachTile(int64_t part, const Visit& visit) const {
    ForEachTileAndNext(part, [&](Range rows, Range) { visit(rows); });
  }

  // Calls visit(rows, the next tile's rows); after a part's last tile those are empty.
  template <typename Visit>
  void ForEachTileAndNext(int64_t part, const Visit& visit) const {
    if (part >= parts_) return;
    const Range range = EvenPart(rows_, parts_, part);
    const int64_t tiles = DivideUp(range.size(), tile_rows_);
    const int64_t rows =
        std::min(RoundUp(DivideUp(range.size(), std::max<int64_t>(tiles, 1)), kBlockRows), tile_rows_);
    const auto tile_at = [&](int64_t first) { return Range{first, std::min(first + rows, range.end)}; };
    for (Range tile = tile_at(range.begin); tile.size() > 0; tile = tile_at(tile.end))
      visit(tile, tile_at(tile.end));
  }

 private:
  static constexpr int64_t kBlockRows = 12;  // Whole blocks for every kernel.
  static constexpr int64_t kTilesAPart = 6;  // Nothing fetches the first ahead of its use.

  int64_t rows_ = 0;
  int64_t tile_rows_ = 1;
  int64_t parts_ = 1;
};

// Cuts channels into slices that start on cache lines and on panels, for layers with too few rows to share
// out.
class Slicing {
 public:
  Slicing() = default;
  Slicing(int64_t channels, int64_t max_slices, int64_t min_slice)
      : channels_(channels),
        count_(static_cast<int64_t>(std::bit_floor<uint64_t>(std::max<int64_t>(
            std::min({max_slices, channels / min_slice, DivideUp(channels, Unit())}), 1)))) {}

  int64_t count() const { return count_; }
  Range operator[](int64_t slice) const {
    const Range lines = EvenPart(DivideUp(channels_, Unit()), count_, slice);
    return {lines.begin * Unit(), std::min(lines.end * Unit(), channels_)};
  }

 private:
  static int64_t Unit() { return std::max(kLineFloats, PanelWidth()); }

  int64_t channels_ = 0;
  int64_t count_ = 1;
};

}  // namespace boxwright::cpu
