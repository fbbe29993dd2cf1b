#pragma once

#include <ATen/ops/cat.h>
#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/embedding_bag.h>

#include <algorithm>
#include <numeric>

#include "graph/box_arrays.h"
#include "graph/box_ops.h"
#include "graph/shapes.h"
#include "torch/step.h"

// Ops that move elements about.
namespace boxwright::libtorch::ops {

// The inputs from `first` on, each as this many rows, side by side.
inline Tensor Join(const Step& step, int first, int64_t rows) {
  std::vector<Tensor> parts;
  for (int i = first; i < step.inputs(); ++i) parts.push_back(step.In(i).view({rows, -1}));
  return at::cat(parts, 1);
}

inline void ShareOut(const Step& step, int first, int64_t rows, const Tensor& gradient) {
  int64_t start = 0;
  for (int i = first; i < step.inputs(); ++i) {
    const int64_t width = ElementCount(step.shape(i)) / rows;
    step.Give(i, gradient.view({rows, -1}).narrow(1, start, width));
    start += width;
  }
}

inline int64_t RowsOf(const Shape& shape) { return ElementCount(shape) / shape.back(); }

inline Tensor Forward(const op::Concat&, const Step& step) { return Join(step, 0, RowsOf(step.shape())); }

inline void Backward(const op::Concat&, const Step& step, const Tensor& gradient) {
  ShareOut(step, 0, RowsOf(step.shape()), gradient);
}

inline Tensor Forward(const op::JoinRows&, const Step& step) { return Join(step, 1, step.shape()[0]); }

inline void Backward(const op::JoinRows&, const Step& step, const Tensor& gradient) {
  ShareOut(step, 1, step.shape()[0], gradient);
}

inline Tensor Forward(const op::Columns& op, const Step& step) {
  const Tensor picks = step.pass().backend.Staging(std::ssize(op.picks), at::kLong);
  std::ranges::copy(op.picks, SpanOf<int64_t>(picks).begin());
  return step.In(0).index_select(-1, step.pass().backend.Upload(picks));
}

inline Tensor Forward(const op::SpatialMean&, const Step& step) { return step.In(0).mean({1, 2}); }

inline void Backward(const op::SpatialMean&, const Step& step, const Tensor& gradient) {
  step.Give(0, gradient.div(Pixels(SizeOf(step.shape(0)))).expand(step.shape(0)));
}

inline Tensor Forward(const op::Upsample&, const Step& step) {
  const Shape& coarse = step.shape(0);
  return step.In(0)
      .view({coarse[0], coarse[1], 1, coarse[2], 1, coarse[3]})
      .expand({-1, -1, 2, -1, 2, -1})
      .reshape({coarse[0], 2 * coarse[1], 2 * coarse[2], coarse[3]})
      .narrow(1, 0, step.shape()[1])
      .narrow(2, 0, step.shape()[2]);
}

inline void Backward(const op::Upsample&, const Step& step, const Tensor& gradient) {
  const Shape& coarse = step.shape(0);
  const Tensor even = at::constant_pad_nd(gradient, {0, 0, 0, step.shape()[2] % 2, 0, step.shape()[1] % 2});
  step.Give(0, even.view({coarse[0], coarse[1], 2, coarse[2], 2, coarse[3]}).sum({2, 4}));
}

// Cropping multiplies the map's pixels by a sparse matrix, and the way back by its transpose. Both gather, so
// no sum depends on the order in which a card's threads run.
inline Tensor Sample(const op::CropAndResize& op, const Step& step, const Tensor& from, bool going_back) {
  const CropSampling sampling = {op, SizeOf(step.shape(0)), SizeOf(step.shape(2))};
  const std::span<const Box> boxes = AsBoxes(step.OnHost(1));
  const int64_t samples = RowsOf(step.shape());
  const auto for_each_entry = [&](const auto& visit) {
    for (int64_t sample = 0; sample < samples; ++sample) {
      const int64_t first = sample / (samples / step.shape(0)[0]) * Pixels(sampling.map);
      sampling.ForEachCorner(boxes, sample, [&](int64_t pixel, float weight) {
        going_back ? visit(first + pixel, sample, weight) : visit(sample, first + pixel, weight);
      });
    }
  };
  const Backend& backend = step.pass().backend;
  const int64_t rows = going_back ? RowsOf(step.shape(0)) : samples;
  std::vector<int64_t> next(rows + 1);
  for_each_entry([&](int64_t row, int64_t, float) { ++next[row + 1]; });
  std::partial_sum(next.begin(), next.end(), next.begin());
  if (next.back() == 0) return from.new_zeros({rows, from.size(-1)});
  const Tensor starts = backend.Staging(rows, at::kLong);
  const Tensor columns = backend.Staging(next.back(), at::kLong);
  const Tensor weights = backend.Staging(next.back());
  std::copy_n(next.begin(), rows, SpanOf<int64_t>(starts).begin());
  for_each_entry([&, column_at = SpanOf<int64_t>(columns), weight_at = SpanOf(weights)](
                     int64_t row, int64_t column, float weight) {
    column_at[next[row]] = column;
    weight_at[next[row]++] = weight;
  });
  constexpr int64_t kSum = 0;
  return std::get<0>(at::embedding_bag(Table(from), backend.Upload(columns), backend.Upload(starts), false,
                                       kSum, false, backend.Upload(weights).to(step.type())));
}

inline Tensor Forward(const op::CropAndResize& op, const Step& step) {
  return Sample(op, step, step.In(0), false);
}

inline void Backward(const op::CropAndResize& op, const Step& step, const Tensor& gradient) {
  step.Give(0, Sample(op, step, gradient, true));
}

}  // namespace boxwright::libtorch::ops
