#include "export/peaks.h"

#include <algorithm>

#include "models/layers.h"

namespace boxwright::exporting {

Tensor WritePeaks(const CenterTensors& maps, const PeakSettings& settings, Program& program) {
  Program& p = program;
  const int64_t cells = Pixels(maps.size);
  std::vector<float> places;
  for (int y = 0; y < maps.size.height; ++y) {
    for (int x = 0; x < maps.size.width; ++x)
      places.insert(places.end(), {static_cast<float>(y), static_cast<float>(x)});
  }
  const Tensor grid = p.Floats(places, {cells, 2});
  const Tensor photo = p.Slice(maps.window, 2, 2, 0);
  const Tensor is_used = p.Reduce(Reduction::kMin, p.Above(p.Mul(photo, p.Number(kCenterStride)), grid), {1});
  const Tensor scores =
      p.Mul(maps.scores, p.ToMap(p.Reshape(is_used, {1, maps.size.height, maps.size.width, 1})));
  const Tensor below_highest = p.Sub(p.Pool(scores, Square(settings.window), Reduction::kMax), scores);
  const Tensor peaks =
      p.Reshape(p.FromMap(p.Mul(scores, p.Above(p.Number(kPeakTolerance), below_highest))), {-1});

  const auto count = static_cast<int>(std::min<int64_t>(settings.max_detections, cells * maps.classes));
  const Tensor best = p.PlacesOfLargest(peaks, count);
  const Tensor cell = p.Apply(Fn::kQuotient, {best, p.Indices({maps.classes})});
  const Tensor id = p.Add(p.Sub(best, p.Mul(cell, p.Indices({maps.classes}))), p.Indices({1}));
  const auto at_peaks = [&](const Tensor& map) {
    return p.Gather(p.Reshape(p.FromMap(map), {-1, 2}), cell, 0);
  };
  const Tensor centre = p.Add(p.Gather(grid, cell, 0), at_peaks(maps.offsets));
  const Tensor half = p.Mul(p.Apply(Fn::kRelu, {at_peaks(maps.sizes)}), p.Number(0.5F));
  const auto relative = [&](const Tensor& corner) {
    return p.Clamp(p.Div(corner, photo), p.Number(0), p.Number(1));
  };
  const auto column = [&](const Tensor& list) {
    return p.Reshape(p.Cast(list, Tensor::Type::kFloat), {-1, 1});
  };
  const Tensor score = column(p.Gather(peaks, best, 0));
  Tensor rows = p.Mul(
      p.Concat(
          {relative(p.Sub(centre, half)), relative(p.Add(centre, half)), score, column(id), column(cell)}, 1),
      p.Above(score, p.Number(0)));
  const int64_t padding = settings.max_detections - count;
  if (padding == 0) return rows;
  return p.Concat(
      {rows, p.Floats(std::vector<float>(padding * op::Nms::kColumns), {padding, op::Nms::kColumns})}, 0);
}

}  // namespace boxwright::exporting
