#include "export/suppression.h"

#include <algorithm>

namespace boxwright::exporting {
namespace {

using Type = Tensor::Type;

struct Picks {
  Tensor rows;
  Tensor classes;  // From 0.
};

// Those of the given classes.
Tensor BoxesOf(const Candidates& in, const Picks& picks, Program& p) {
  if (in.boxes_per_row == 1) return p.Gather(in.boxes, picks.rows, 0);
  const Tensor places = p.Add(p.Mul(picks.rows, p.Indices({in.boxes_per_row})), picks.classes);
  return p.Gather(p.Reshape(in.boxes, {-1, 4}), places, 0);
}

Picks Survivors(const Candidates& in, const NmsSettings& settings, Program& p) {
  constexpr float kHuge = 1e30F;
  Tensor scores = p.Slice(p.Transpose(in.scores, {1, 0}), in.first_class_column, in.classes, 0);
  if (in.mask) {
    const Tensor is_used = p.Above(p.Reshape(*in.mask, {-1}), p.Number(0));
    scores = p.Add(scores, p.Mul(p.Sub(is_used, p.Number(1)), p.Number(kHuge)));
  }
  // A negative score is never a detection.
  Program::Suppression suppression = {.iou_threshold = settings.iou_threshold,
                                      .score_threshold = std::max(settings.score_threshold, -1 / kHuge)};
  if (!settings.class_agnostic) {
    suppression.groups = in.classes;
    suppression.shares_boxes = in.boxes_per_row == 1;
    suppression.most_in_group = settings.max_detections_per_class;
    const Tensor boxes = p.Transpose(p.Reshape(in.boxes, {-1, in.boxes_per_row, 4}), {1, 0, 2});
    const auto [classes, rows] = p.Suppress(boxes, scores, suppression);
    return {rows, classes};
  }
  suppression.most_in_group = settings.max_total_detections;
  const Tensor best = p.PlaceOfMax(scores);
  Tensor boxes = in.boxes;
  if (in.boxes_per_row > 1) {
    std::vector<int64_t> all(in.most_rows);
    std::ranges::iota(all, 0);
    boxes = BoxesOf(in, {p.Indices(all), best}, p);
  }
  const Tensor rows =
      p.Suppress(p.Reshape(boxes, {1, -1, 4}), p.Reduce(Reduction::kMax, scores, {0}), suppression).rows;
  return {rows, p.Gather(best, rows, 0)};
}

}  // namespace

Tensor WriteSuppression(const Candidates& candidates, const NmsSettings& settings, Program& program) {
  Program& p = program;
  const Picks picks = Survivors(candidates, settings, p);
  const Tensor ids = p.Add(picks.classes, p.Indices({1}));
  const int first = candidates.first_class_column;
  const Tensor places = p.Add(p.Mul(picks.rows, p.Indices({first + candidates.classes})),
                              p.Add(picks.classes, p.Indices({first})));
  const Tensor scores = p.Gather(p.Reshape(candidates.scores, {-1, 1}), places, 0);

  const Tensor low = p.Pick(candidates.window, {0, 1, 0, 1}, 0);
  const Tensor high = p.Pick(candidates.window, {2, 3, 2, 3}, 0);
  Tensor boxes = p.Clamp(BoxesOf(candidates, picks, p), low, high);
  const auto extends = [&](int side) {
    return p.Above(p.Slice(boxes, side + 2, 1, 1), p.Slice(boxes, side, 1, 1));
  };
  const Tensor is_real = p.Mul(extends(0), extends(1));
  if (settings.change_coordinate_frame) boxes = p.Div(p.Sub(boxes, low), p.Sub(high, low));

  // Boxes that the window leaves nothing of become padding, which ranks last.
  const auto column = [&](const Tensor& indices) {
    return p.Reshape(p.Cast(indices, Type::kFloat), {-1, 1});
  };
  const Tensor rows = p.Mul(p.Concat({boxes, scores, column(ids), column(picks.rows)}, 1), is_real);
  const Tensor ranks = p.Reshape(p.Add(p.Mul(scores, is_real), p.Sub(is_real, p.Number(1))), {-1});
  const int most = settings.max_total_detections;
  const Tensor padding = p.Floats(std::vector<float>(most * op::Nms::kColumns), {most, op::Nms::kColumns});
  const Tensor best = p.PlacesOfLargest(p.Concat({ranks, p.List(std::vector<float>(most, -1))}, 0), most);
  return p.Gather(p.Concat({rows, padding}, 0), best, 0);
}

}  // namespace boxwright::exporting
