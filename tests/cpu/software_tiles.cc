#include "cpu/software_tiles.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <stdexcept>

namespace boxwright::cpu {
namespace {

// Palette 1 has 8 tiles of at most 16 rows of 64 bytes.
struct Tile {
  int rows = 0;
  int bytes = 0;
  std::array<std::array<float, 16>, 16> data{};
};

thread_local std::array<Tile, 8> tiles;

void FaultUnless(bool holds, const char* what) {
  if (!holds) throw std::logic_error(what);
}

Tile& Configured(int tile) {
  FaultUnless(tiles.at(tile).rows > 0, "#UD: the tile is not configured");
  FaultUnless(tiles[tile].bytes % 4 == 0, "#UD: the tile's rows end within a word");
  return tiles[tile];
}

}  // namespace

void SoftwareTiles::Configure(const TileConfig& config) {
  const auto bytes = std::bit_cast<std::array<uint8_t, 64>>(config);
  FaultUnless(bytes[0] == 1, "#GP: there is no such palette");
  FaultUnless(bytes[1] == 0, "the next load would skip rows");
  FaultUnless(std::count(&bytes[2], &bytes[16], 0) == 14, "#GP: a reserved byte is set");
  for (int i = 0; i < 16; ++i) {
    const Tile tile = {bytes[48 + i], bytes[16 + 2 * i] | bytes[17 + 2 * i] << 8};
    FaultUnless(tile.rows <= 16 && tile.bytes <= 64, "#GP: a tile is too large");
    FaultUnless((tile.rows == 0) == (tile.bytes == 0), "#GP: a tile has only one side");
    FaultUnless(i < std::ssize(tiles) || tile.rows == 0, "#GP: there is no such tile");
    if (i < std::ssize(tiles)) tiles[i] = tile;
  }
}

void SoftwareTiles::Release() { tiles = {}; }

void SoftwareTiles::Clear(int tile) { Configured(tile).data = {}; }

void SoftwareTiles::Load(int tile, Rows<const float> from) {
  Clear(tile);
  for (int row = 0; row < tiles[tile].rows; ++row) {
    std::memcpy(tiles[tile].data[row].data(), from[row], tiles[tile].bytes);
  }
}

void SoftwareTiles::Store(int tile, Rows<float> to) {
  const Tile& from = Configured(tile);
  for (int row = 0; row < from.rows; ++row) std::memcpy(to[row], from.data[row].data(), from.bytes);
}

void SoftwareTiles::MulAdd(int sums, int left, int right) {
  Tile& c = Configured(sums);
  const Tile& a = Configured(left);
  const Tile& b = Configured(right);
  FaultUnless(c.rows == a.rows && c.bytes == b.bytes && a.bytes / 4 == b.rows, "#UD: the shapes differ");
  for (int m = 0; m < c.rows; ++m) {
    for (int n = 0; n < c.bytes / 4; ++n) {
      // The first halves and the second halves are summed apart. A product of two is exact in a float.
      float first = 0;
      float second = 0;
      for (int k = 0; k < b.rows; ++k) {
        first += HalfOf(a.data[m][k], 0) * HalfOf(b.data[k][n], 0);
        second += HalfOf(a.data[m][k], 1) * HalfOf(b.data[k][n], 1);
      }
      c.data[m][n] += first + second;
    }
  }
}

}  // namespace boxwright::cpu
