#pragma once

#include <array>
#include <cstdint>

#include "cpu/kernels/pair_kernels.h"

namespace boxwright::cpu {

inline constexpr int kTileCount = 8;
inline constexpr int kTileRowBytes = kTileSide * sizeof(float);

// What AMX's LDTILECFG reads. Whatever is not used must be zero.
struct alignas(kTileRowBytes) TileConfig {
  uint8_t palette = 1;
  uint8_t start_row = 0;
  std::array<uint8_t, 14> reserved{};
  std::array<uint16_t, 16> row_bytes{};
  std::array<uint8_t, 16> rows{};
};

// Changing shapes clears the tiles and is slow, so operands are padded instead.
inline constexpr TileConfig kWholeTiles = [] {
  TileConfig config;
  for (int tile = 0; tile < kTileCount; ++tile) {
    config.row_bytes[tile] = kTileRowBytes;
    config.rows[tile] = kTileSide;
  }
  return config;
}();

}  // namespace boxwright::cpu
