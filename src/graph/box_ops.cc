#include "graph/box_ops.h"

#include <limits>

#include "graph/box_arrays.h"

namespace boxwright {
namespace {

Box Whole(Size image) { return ToPixels({0, 0, 1, 1}, image); }

}  // namespace

std::vector<Box> AnchorsOf(const op::Anchors& op, std::span<const Size> maps, Size image, bool training) {
  std::vector<Box> anchors = GenerateAnchors(op.settings, maps, image);
  if (op.clip == op::Anchors::Clip::kAlways || (op.clip == op::Anchors::Clip::kInInference && !training)) {
    for (Box& anchor : anchors) anchor = Clip(anchor, Whole(image));
  }
  return anchors;
}

void MarkInside(std::span<const Box> boxes, Size image, std::span<float> marks) {
  const Box whole = Whole(image);
  std::ranges::transform(boxes, marks.begin(),
                         [&](const Box& box) { return Clip(box, whole) == box ? 1.F : 0.F; });
}

void MaskScores(std::span<const float> mask, std::span<float> scores) {
  const size_t columns = scores.size() / mask.size();
  for (size_t row = 0; row < mask.size(); ++row) {
    if (mask[row] == 0) std::fill_n(&scores[row * columns], columns, -std::numeric_limits<float>::infinity());
  }
}

void WriteDetections(std::span<const Detection> detections, std::span<float> rows) {
  std::ranges::fill(rows, 0.F);
  for (float* row = rows.data(); const Detection& found : detections) {
    std::ranges::copy(AsFloats({&found.box, 1}), row + op::Nms::kBox);
    row[op::Nms::kScore] = found.score;
    row[op::Nms::kClass] = static_cast<float>(found.class_id);
    row[op::Nms::kSource] = static_cast<float>(found.source);
    row += op::Nms::kColumns;
  }
}

void WritePeaks(const op::Peaks& op, const CenterMaps& batch, std::span<const Box> windows, int64_t image,
                std::span<float> result) {
  const auto own = [&](auto all) {
    const size_t size = all.size() / windows.size();
    return all.subspan(image * size, size);
  };
  const CenterMaps maps = {batch.size, own(batch.scores), own(batch.sizes), own(batch.offsets)};
  WriteDetections(FindPeaks(op.settings, maps, windows[image]), own(result));
}

}  // namespace boxwright
