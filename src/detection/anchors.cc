#include "detection/anchors.h"

#include <cmath>

#include "base/error.h"

namespace boxwright {
namespace {

struct Shape {
  float scale = 1;
  float aspect_ratio = 1;
};

// How anchors lie along one axis of a level.
struct Axis {
  float base = 1;
  float stride = 1;
  float offset = 0;
  float unit = 1;  // Multiplies the finished coordinates.
};

struct Level {
  std::vector<Shape> shapes;
  Axis y;
  Axis x;
};

std::vector<Shape> Combinations(std::span<const float> scales, std::span<const float> aspect_ratios) {
  std::vector<Shape> shapes;
  for (const float aspect_ratio : aspect_ratios) {
    for (const float scale : scales) shapes.push_back({scale, aspect_ratio});
  }
  return shapes;
}

int LevelCount(const SsdAnchors& ssd) { return static_cast<int>(ssd.scales.size()); }
int LevelCount(const MultiscaleAnchors& pyramid) { return pyramid.max_level - pyramid.min_level + 1; }
int LevelCount(const GridAnchors& /*grid*/) { return 1; }

std::vector<Shape> SsdShapes(const SsdAnchors& ssd, int index) {
  const auto scale = static_cast<float>(ssd.scales[index]);
  if (index == 0 && ssd.reduce_boxes_in_lowest_layer) return {{0.1F, 1}, {scale, 2}, {scale, 0.5F}};
  std::vector<Shape> shapes = Combinations({&scale, 1}, ssd.aspect_ratios);
  if (ssd.interpolated_scale_aspect_ratio > 0) {
    const double next = index + 1 < LevelCount(ssd) ? ssd.scales[index + 1] : 1;
    shapes.push_back(
        {static_cast<float>(std::sqrt(ssd.scales[index] * next)), ssd.interpolated_scale_aspect_ratio});
  }
  return shapes;
}

Level MakeLevel(const SsdAnchors& ssd, int index, Size map, Size image) {
  const auto shorter_side = static_cast<float>(std::min(image.height, image.width));
  const auto axis = [&](int Size::* side, float base) {
    const auto pixels = static_cast<float>(image.*side);
    const float stride = ssd.strides.empty() ? 1 / static_cast<float>(map.*side)
                                             : static_cast<float>(ssd.strides[index].*side) / pixels;
    const float offset =
        ssd.offsets.empty() ? stride / 2 : static_cast<float>(ssd.offsets[index].*side) / pixels;
    return Axis{shorter_side / pixels * base, stride, offset};
  };
  return {SsdShapes(ssd, index), axis(&Size::height, ssd.base_height), axis(&Size::width, ssd.base_width)};
}

Level MakeLevel(const MultiscaleAnchors& pyramid, int index, Size /*map*/, Size image) {
  std::vector<float> scales(pyramid.scales_per_octave);
  for (int i = 0; i < pyramid.scales_per_octave; ++i) {
    scales[i] = static_cast<float>(std::exp2(static_cast<double>(i) / pyramid.scales_per_octave));
  }
  const int cell = 1 << (pyramid.min_level + index);
  const auto stride = static_cast<float>(cell);
  const auto axis = [&](int pixels) {
    if (pyramid.in_pixels) return Axis{stride * pyramid.anchor_scale, stride, stride / 2, 1};
    return Axis{stride * pyramid.anchor_scale, stride, pixels % cell == 0 ? stride / 2 : 0,
                1 / static_cast<float>(pixels)};
  };
  return {Combinations(scales, pyramid.aspect_ratios), axis(image.height), axis(image.width)};
}

Level MakeLevel(const GridAnchors& grid, int /*index*/, Size /*map*/, Size /*image*/) {
  const auto axis = [&](int Size::* side) {
    return Axis{static_cast<float>(grid.base.*side), static_cast<float>(grid.stride.*side),
                static_cast<float>(grid.offset.*side)};
  };
  return {Combinations(grid.scales, grid.aspect_ratios), axis(&Size::height), axis(&Size::width)};
}

int LevelCount(const AnchorSettings& settings) {
  return std::visit([](const auto& kind) { return LevelCount(kind); }, settings);
}

Level MakeLevel(const AnchorSettings& settings, int index, Size map, Size image) {
  return std::visit([&](const auto& kind) { return MakeLevel(kind, index, map, image); }, settings);
}

void Tile(const Level& level, Size map, std::vector<Box>& anchors) {
  std::vector<Box> centred;
  for (const Shape& shape : level.shapes) {
    const float root = std::sqrt(shape.aspect_ratio);
    const float half_height = shape.scale / root * level.y.base / 2;
    const float half_width = shape.scale * root * level.x.base / 2;
    centred.push_back({-half_height, -half_width, half_height, half_width});
  }
  for (int row = 0; row < map.height; ++row) {
    const float y = static_cast<float>(row) * level.y.stride + level.y.offset;
    for (int column = 0; column < map.width; ++column) {
      const float x = static_cast<float>(column) * level.x.stride + level.x.offset;
      for (const Box& box : centred) {
        anchors.push_back({(y + box.ymin) * level.y.unit, (x + box.xmin) * level.x.unit,
                           (y + box.ymax) * level.y.unit, (x + box.xmax) * level.x.unit});
      }
    }
  }
}

}  // namespace

std::vector<double> EvenScales(double lowest, double highest, int levels) {
  std::vector<double> scales(levels, lowest);
  for (int i = 1; i < levels; ++i) scales[i] += (highest - lowest) * i / (levels - 1);
  return scales;
}

std::vector<int> AnchorsPerCell(const AnchorSettings& settings) {
  std::vector<int> counts(LevelCount(settings));
  for (int i = 0; i < counts.size(); ++i) {
    counts[i] = static_cast<int>(MakeLevel(settings, i, {1, 1}, {1, 1}).shapes.size());
  }
  return counts;
}

std::vector<Box> GenerateAnchors(const AnchorSettings& settings, std::span<const Size> maps, Size image) {
  Require(maps.size() == LevelCount(settings), "each level of anchors needs one feature map");
  std::vector<Box> anchors;
  for (int i = 0; i < maps.size(); ++i) Tile(MakeLevel(settings, i, maps[i], image), maps[i], anchors);
  return anchors;
}

}  // namespace boxwright
