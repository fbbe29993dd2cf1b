#include "detection/centers.h"

#include <algorithm>
#include <cmath>
#include <tuple>

namespace boxwright {
namespace {

// Heat beyond so many deviations is lost in rounding.
constexpr float kReach = 6;

// The original, like CornerNet's code, does not divide by `a`.
float Root(float a, float b, float c) { return (std::sqrt(b * b - 4 * a * c) - b) / 2; }

float Deviation(const Center& center, float overlap) {
  const auto [height, width] = center.size;
  const float radius =
      std::min({Root(1, -(height + width), width * height * ((1 - overlap) / (1 + overlap))),
                Root(4, -2 * (height + width), (1 - overlap) * width * height),
                Root(4 * overlap, 2 * overlap * (width + height), (overlap - 1) * width * height)});
  return (2 * std::max(0.F, std::floor(radius)) + 1) / 6;
}

// Calls visit(y, x) for the cells of the map from `before` above and left of one to `after` past it.
template <typename Visit>
void ForEachAround(Size map, int y, int x, int before, int after, const Visit& visit) {
  for (int row = std::max(y - before, 0); row <= std::min(y + after, map.height - 1); ++row) {
    for (int column = std::max(x - before, 0); column <= std::min(x + after, map.width - 1); ++column)
      visit(row, column);
  }
}

bool IsBetter(const Detection& a, const Detection& b) {
  return std::tie(b.score, a.source, a.class_id) < std::tie(a.score, b.source, b.class_id);
}

Box BoxAt(const CenterMaps& maps, int cell, const Box& photo) {
  const int row = cell / maps.size.width;
  const auto of = [&](std::span<const float> map) { return map.subspan(size_t{2} * cell, 2); };
  const float y = static_cast<float>(row) + of(maps.offsets)[0];
  const float x = static_cast<float>(cell % maps.size.width) + of(maps.offsets)[1];
  const float down = std::max(of(maps.sizes)[0], 0.F) / 2;
  const float across = std::max(of(maps.sizes)[1], 0.F) / 2;
  return Clip(RelativeTo({y - down, x - across, y + down, x + across}, photo), {0, 0, 1, 1});
}

}  // namespace

Center CenterOf(const Box& box, Size map) {
  const Box cells = ToPixels(box, map);
  const float y = cells.ymin + cells.height() / 2;
  const float x = cells.xmin + cells.width() / 2;
  const int row = std::clamp(static_cast<int>(y), 0, map.height - 1);
  const int column = std::clamp(static_cast<int>(x), 0, map.width - 1);
  return {row,
          column,
          {cells.height(), cells.width()},
          {y - static_cast<float>(row), x - static_cast<float>(column)}};
}

void WeighCells(const HeatSettings& settings, std::span<const Object> objects, Size map,
                std::span<float> weights) {
  std::ranges::fill(weights, 0.F);
  for (const Object& object : objects) {
    if (object.class_id < 1 || object.class_id > settings.classes) continue;
    const Center center = CenterOf(object.box, map);
    const float deviation = Deviation(center, settings.min_overlap);
    const auto reach = static_cast<int>(std::ceil(kReach * deviation));
    std::vector<float> bell(reach + 1);
    for (int i = 0; i <= reach; ++i)
      bell[i] = std::exp(static_cast<float>(-i * i) / (2 * deviation * deviation));
    ForEachAround(map, center.y, center.x, reach, reach, [&](int y, int x) {
      float& heat = weights[(int64_t{y} * map.width + x) * settings.classes + object.class_id - 1];
      heat = std::max(heat, object.weight * bell[std::abs(y - center.y)] * bell[std::abs(x - center.x)]);
    });
  }
  for (float& cell : weights)
    cell = cell == 0 ? 1 : cell == 1 ? -1 : std::pow(std::abs(1 - cell), settings.beta);
}

std::vector<Detection> FindPeaks(const PeakSettings& settings, const CenterMaps& maps, const Box& photo) {
  const auto classes = static_cast<int>(std::ssize(maps.scores) / Pixels(maps.size));
  // The original means to leave out the padding, but compares cells with pixels.
  const auto cells = [](int all, float of_photo) {
    return std::min(all, static_cast<int>(of_photo * kCenterStride));
  };
  const Size used = {cells(maps.size.height, photo.ymax), cells(maps.size.width, photo.xmax)};
  const auto score = [&](int y, int x, int c) {
    return maps.scores[(int64_t{y} * maps.size.width + x) * classes + c];
  };
  std::vector<Detection> best;  // A heap, with the worst at its top.
  float least = 0;
  ForEachAround(used, 0, 0, 0, std::max(used.height, used.width), [&](int y, int x) {
    for (int c = 0; c < classes; ++c) {
      const float own = score(y, x, c);
      if (!(own > least)) continue;
      float highest = own;
      ForEachAround(used, y, x, (settings.window - 1) / 2, settings.window / 2,
                    [&](int row, int column) { highest = std::max(highest, score(row, column, c)); });
      if (highest - own >= kPeakTolerance) continue;
      best.push_back({.class_id = c + 1, .score = own, .source = y * maps.size.width + x});
      std::ranges::push_heap(best, IsBetter);
      if (std::ssize(best) <= settings.max_detections) continue;
      std::ranges::pop_heap(best, IsBetter);
      best.pop_back();
      least = best.front().score;
    }
  });
  std::ranges::sort_heap(best, IsBetter);
  for (Detection& found : best) found.box = BoxAt(maps, found.source, photo);
  return best;
}

}  // namespace boxwright
