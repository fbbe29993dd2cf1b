#pragma once

#include <array>
#include <span>
#include <vector>

#include "detection/box.h"

// CenterNet finds an object as a peak in its class's map of heat, and reads its box from that cell.
namespace boxwright {

inline constexpr int kCenterStride = 4;  // Pixels to a cell.

// An object as the maps should show it, in cells.
struct Center {
  int y = 0;
  int x = 0;
  std::array<float, 2> size = {};    // Height and width.
  std::array<float, 2> offset = {};  // From the cell's corner, down and across.
};

Center CenterOf(const Box& box, Size map);

struct HeatSettings {
  int classes = 1;
  float min_overlap =
      0.7F;  // An object's heat spreads as far as its box could move and still overlap so much.
  float beta = 4;
};

// Fills [height, width, classes] with -1 at each centre, and elsewhere with how much a miss there counts:
// (1 - heat) ^ beta.
void WeighCells(const HeatSettings& settings, std::span<const Object> objects, Size map,
                std::span<float> weights);

struct PeakSettings {
  int window = 3;  // A peak is the highest of its class in a square of this side.
  int max_detections = 100;
};

// Scores that differ by less count as equally high.
inline constexpr float kPeakTolerance = 1e-6F;

// One image's maps, [height, width, channels].
struct CenterMaps {
  Size size;
  std::span<const float> scores;
  std::span<const float> sizes;
  std::span<const float> offsets;
};

// The highest peaks, best first, with boxes relative to `photo`: the image without its padding, in cells.
std::vector<Detection> FindPeaks(const PeakSettings& settings, const CenterMaps& maps, const Box& photo);

}  // namespace boxwright
