#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "graph/ops.h"

// The parts of the ops on boxes that every executor does alike, on the host.
namespace boxwright {

std::vector<Box> AnchorsOf(const op::Anchors& op, std::span<const Size> maps, Size image, bool training);

// As op::Inside.
void MarkInside(std::span<const Box> boxes, Size image, std::span<float> marks);

// For one image: rows of scores whose mask is 0 are made to lose to any threshold.
void MaskScores(std::span<const float> mask, std::span<float> scores);

// One image's part of an op::Nms's result.
void WriteDetections(std::span<const Detection> detections, std::span<float> rows);

// The same for an op::Peaks, from the whole batch's inputs.
void WritePeaks(const op::Peaks& op, const CenterMaps& batch, std::span<const Box> windows, int64_t image,
                std::span<float> result);

// Where an op::CropAndResize takes its samples.
struct CropSampling {
  op::CropAndResize op;
  Size map;
  Size image;

  // Calls visit(pixel of its image's map, weight) for what a pixel of the result blends. A sample outside the
  // map blends nothing.
  template <typename Visit>
  void ForEachCorner(std::span<const Box> boxes, int64_t row, const Visit& visit) const {
    const int64_t size = op.size;
    const Box& box = boxes[row / (size * size)];
    if (box.area() < op.least_area || box.area() >= op.too_large_area) return;
    const auto height = static_cast<float>(image.height);
    const auto width = static_cast<float>(image.width);
    const float y = Position(box.ymin / height, box.ymax / height, row / size % size, map.height);
    const float x = Position(box.xmin / width, box.xmax / width, row % size, map.width);
    const auto within = [](float at, int cells) { return at >= 0 && at <= static_cast<float>(cells - 1); };
    if (!within(y, map.height) || !within(x, map.width)) return;
    const int64_t corner = static_cast<int64_t>(y) * map.width + static_cast<int64_t>(x);
    const float down = y - std::floor(y);
    const float right = x - std::floor(x);
    visit(corner, (1 - down) * (1 - right));
    if (right > 0) visit(corner + 1, (1 - down) * right);
    if (down > 0) visit(corner + map.width, down * (1 - right));
    if (down > 0 && right > 0) visit(corner + map.width + 1, down * right);
  }

  // Where sample `index` falls along one side of the map. `low` and `high` are relative.
  float Position(float low, float high, int64_t index, int cells) const {
    const auto last = static_cast<float>(cells - 1);
    if (op.size == 1) return 0.5F * (low + high) * last;
    const float position =
        low * last + static_cast<float>(index) * ((high - low) * last / static_cast<float>(op.size - 1));
    // A box that ends on the image's edge must not lose its last sample to rounding.
    return high <= 1 ? std::min(position, last) : position;
  }
};

}  // namespace boxwright
