// Each op in LibTorch's terms: a Forward, and a Backward if it passes a gradient. There is no autograd. What
// an op may read or overwrite is in graph/eager.cc, and what it takes meanwhile in graph/eager_footprint.cc.

#include "torch/ops.h"

#include <ATen/ops/arange.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/convolution.h>
#include <ATen/ops/convolution_backward.h>
#include <ATen/ops/embedding_bag.h>
#include <ATen/ops/hardtanh_backward.h>
#include <ATen/ops/huber_loss.h>
#include <ATen/ops/max_pool2d_with_indices.h>
#include <ATen/ops/max_pool2d_with_indices_backward.h>
#include <ATen/ops/native_batch_norm.h>
#include <ATen/ops/native_batch_norm_backward.h>
#include <ATen/ops/silu.h>
#include <ATen/ops/silu_backward.h>
#include <ATen/ops/softplus.h>
#include <ATen/ops/stack.h>
#include <ATen/ops/threshold_backward.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/arithmetic.h"
#include "base/error.h"
#include "base/overloaded.h"
#include "graph/blend.h"
#include "graph/box_arrays.h"
#include "graph/box_ops.h"
#include "graph/shapes.h"

namespace boxwright::libtorch {
namespace {

// Windows

using Pair = std::array<int64_t, 2>;

Pair Both(int64_t number) { return {number, number}; }
Pair Sides(Size size) { return {size.height, size.width}; }
// LibTorch names an image's channels before its height, wherever they lie. Neither moves a number.
Tensor Nchw(const Tensor& image) { return image.permute({0, 3, 1, 2}); }
Tensor Nhwc(const Tensor& image) { return image.permute({0, 2, 3, 1}); }

// A window's padding, as the part that LibTorch gives and the part that has to be stored.
struct Frame {
  Size input;
  Size given;
  Size before;
  Size after;

  Frame(const Window& window, const Shape& image)
      : input(SizeOf(image)), given(window.Before(input)), after(ExtraPadding(window, input)) {}

  Frame AllStored() const {
    Frame stored = *this;
    stored.before = std::exchange(stored.given, {});
    stored.after = {after.height + given.height, after.width + given.width};
    return stored;
  }
  Tensor Pad(const Tensor& image, double value) const {
    if (before == Size() && after == Size()) return Nchw(image);
    return Nchw(
        at::constant_pad_nd(image, {0, 0, before.width, after.width, before.height, after.height}, value));
  }
  Tensor Unpad(const Tensor& padded) const {
    return Nhwc(padded).narrow(1, before.height, input.height).narrow(2, before.width, input.width);
  }
};

Tensor Convolve(const Tensor& image, const Tensor& kernel, const Window& window) {
  const Frame frame(window, image.sizes().vec());
  return Nhwc(at::convolution(frame.Pad(image, 0), kernel, {}, Both(window.stride), Sides(frame.given),
                              Both(window.dilation), false, Both(0), image.size(3) / kernel.size(1)));
}

// Gives the image its gradient, and returns the kernel's if that `learns`.
Tensor ConvolveBack(const Step& step, const Tensor& gradient, const Tensor& image, const Tensor& kernel,
                    const Window& window, bool learns) {
  const Frame frame(window, step.shape(0));
  const auto [of_image, of_kernel, of_bias] = at::convolution_backward(
      Nchw(gradient), frame.Pad(image, 0), kernel, std::nullopt, Both(window.stride), Sides(frame.given),
      Both(window.dilation), false, Both(0), image.size(3) / kernel.size(1), {step.Wants(0), learns, false});
  if (step.Wants(0)) step.Give(0, frame.Unpad(of_image));
  return of_kernel;
}

template <OneOf<op::Conv, op::Depthwise> Layer>
const Tensor& KernelOf(const Layer& op, const Step& step) {
  return step.variables().Kernel(op.kernel, op.window.size, step.shape().back(), step.type());
}

template <OneOf<op::Conv, op::Depthwise> Layer>
Tensor Forward(const Layer& op, const Step& step) {
  return Convolve(step.In(0).to(step.type()), KernelOf(op, step), op.window);
}

template <OneOf<op::Conv, op::Depthwise> Layer>
void Backward(const Layer& op, const Step& step, const Tensor& gradient) {
  const bool learns = step.variables().Learns(op.kernel);
  const Tensor of_kernel =
      ConvolveBack(step, gradient, step.In(0).to(step.type()), KernelOf(op, step), op.window, learns);
  if (learns) step.variables().Learn(op.kernel, of_kernel.permute({2, 3, 1, 0}));
}

// The sides of what LibTorch makes before the padding is cut off.
Size FullSize(const op::TransposedConv& op, const Step& step) {
  const Size input = SizeOf(step.shape(0));
  return {(input.height - 1) * op.window.stride + op.window.size.height,
          (input.width - 1) * op.window.stride + op.window.size.width};
}

const Tensor& KernelOf(const op::TransposedConv& op, const Step& step) {
  return step.variables().Kernel(op.kernel, op.window.size, step.shape(0).back(), step.type());
}

Tensor Forward(const op::TransposedConv& op, const Step& step) {
  const Size output = SizeOf(step.shape());
  const Size before = op.window.Before(output);
  return Nhwc(at::convolution(Nchw(step.In(0).to(step.type())), KernelOf(op, step), {},
                              Both(op.window.stride), Both(0), Both(1), true, Both(0), 1))
      .narrow(1, before.height, output.height)
      .narrow(2, before.width, output.width);
}

void Backward(const op::TransposedConv& op, const Step& step, const Tensor& gradient) {
  const Size output = SizeOf(step.shape());
  const Size before = op.window.Before(output);
  const Size full = FullSize(op, step);
  const Tensor padded =
      at::constant_pad_nd(gradient, {0, 0, before.width, full.width - output.width - before.width,
                                     before.height, full.height - output.height - before.height});
  const bool learns = step.variables().Learns(op.kernel);
  const auto [of_image, of_kernel, of_bias] = at::convolution_backward(
      Nchw(padded), Nchw(step.In(0).to(step.type())), KernelOf(op, step), std::nullopt,
      Both(op.window.stride), Both(0), Both(1), true, Both(0), 1, {step.Wants(0), learns, false});
  if (step.Wants(0)) step.Give(0, Nhwc(of_image));
  if (learns) step.variables().Learn(op.kernel, of_kernel.permute({2, 3, 1, 0}));
}

// LibTorch's own average pool has neither dilation nor uneven padding, so this is a depthwise sum.
Tensor OnesKernel(const Tensor& like, const Window& window, int64_t channels) {
  return Nchw(like.new_ones({channels, window.size.height, window.size.width, 1}));
}

Tensor Forward(const op::AveragePool& op, const Step& step) {
  const Tensor& image = step.In(0);
  step.saved() = {Convolve(image.new_ones({1, image.size(1), image.size(2), 1}),
                           OnesKernel(image, op.window, 1), op.window)};
  return Convolve(image, OnesKernel(image, op.window, image.size(3)), op.window).div_(step.saved()[0]);
}

void Backward(const op::AveragePool& op, const Step& step, const Tensor& gradient) {
  ConvolveBack(step, gradient.div(step.saved()[0]), gradient.new_empty(step.shape(0)),
               OnesKernel(gradient, op.window, gradient.size(3)), op.window, false);
}

// LibTorch pads a pool by no more than half of its undilated window.
Frame FrameOf(const op::MaxPool& op, const Step& step) {
  const Frame frame(op.window, step.shape(0));
  return op.window.dilation > 1 || op.pads_with_zeros ? frame.AllStored() : frame;
}

Tensor Forward(const op::MaxPool& op, const Step& step) {
  const Frame frame = FrameOf(op, step);
  const auto [maxima, places] = at::max_pool2d_with_indices(
      frame.Pad(step.In(0), op.pads_with_zeros ? 0 : -HUGE_VAL), Sides(op.window.size),
      Both(op.window.stride), Sides(frame.given), Both(op.window.dilation));
  step.saved() = {places};
  return Nhwc(maxima);
}

void Backward(const op::MaxPool& op, const Step& step, const Tensor& gradient) {
  const Frame frame = FrameOf(op, step);
  Shape padded = step.shape(0);
  padded[1] += frame.before.height + frame.after.height;
  padded[2] += frame.before.width + frame.after.width;
  step.Give(
      0, frame.Unpad(at::max_pool2d_with_indices_backward(
             Nchw(gradient), Nchw(gradient.new_empty(padded)), Sides(op.window.size), Both(op.window.stride),
             Sides(frame.given), Both(op.window.dilation), false, step.saved()[0])));
}

// Element by element

Tensor Table(const Tensor& tensor) { return tensor.view({-1, tensor.size(-1)}); }

// Adds up a gradient's rows for a variable with one number for each channel.
void LearnSum(const Step& step, VariableId id, const Tensor& gradient) {
  if (step.variables().Learns(id)) step.variables().Learn(id, Table(gradient).sum({0}, false, at::kFloat));
}

Tensor Forward(const op::Bias& op, const Step& step) {
  return step.Own().add_(step.variables().Weight(op.bias));
}

void Backward(const op::Bias& op, const Step& step, const Tensor& gradient) {
  LearnSum(step, op.bias, gradient);
  step.Give(0, gradient);
}

// With a momentum of 1, LibTorch's "moving" statistics become the batch's own.
Tensor Forward(const op::BatchNorm& op, const Step& step) {
  const Variables& variables = step.variables();
  const Tensor rows = Table(step.In(0));
  const bool of_batch = step.plan().moments >= 0;
  const Tensor mean = of_batch ? variables.Moments(step.value(), 0) : variables.Weight(op.mean);
  const Tensor variance = of_batch ? variables.Moments(step.value(), 1) : variables.Weight(op.variance);
  const Tensor gamma = op.gamma ? variables.Weight(*op.gamma) : mean.new_ones(mean.sizes());
  const Tensor beta = op.beta ? variables.Weight(*op.beta) : mean.new_zeros(mean.sizes());
  const auto [result, batch_mean, inverse_deviation] =
      at::native_batch_norm(rows, gamma, beta, mean, variance, of_batch, 1, op.epsilon);
  // LibTorch has divided by one less than the rows.
  if (of_batch && rows.size(0) == 1) variance.zero_();
  if (of_batch && !op.unbiased) variance.mul_(1 - 1 / static_cast<double>(rows.size(0)));
  step.saved() = {gamma, mean, variance, batch_mean, inverse_deviation};
  return result;
}

void Backward(const op::BatchNorm& op, const Step& step, const Tensor& gradient) {
  const auto learns = [&](std::optional<VariableId> id) { return id && step.variables().Learns(*id); };
  const std::vector<Tensor>& saved = step.saved();
  const auto [of_input, of_gamma, of_beta] = at::native_batch_norm_backward(
      Table(gradient), Table(step.In(0)), saved[0], saved[1], saved[2], saved[3], saved[4],
      step.plan().moments >= 0, op.epsilon, {step.Wants(0), learns(op.gamma), learns(op.beta)});
  step.Give(0, of_input);
  if (op.gamma && learns(op.gamma)) step.variables().Learn(*op.gamma, of_gamma);
  if (op.beta && learns(op.beta)) step.variables().Learn(*op.beta, of_beta);
}

Tensor HardGate(const Tensor& x) { return x.add(3).clamp_(0, 6); }

Tensor Curve(ActivationKind kind, const Tensor& x) {
  if (kind == ActivationKind::kSigmoid) return x.sigmoid();
  if (kind == ActivationKind::kSwish) return at::silu(x);
  return kind == ActivationKind::kHardSwish ? HardGate(x).mul_(x).div_(6)
                                            : HardGate(x).mul_(kHardSigmoidSlope);
}

Tensor ThroughCurve(ActivationKind kind, const Tensor& x, const Tensor& gradient) {
  if (kind == ActivationKind::kSwish) return at::silu_backward(gradient, x);
  if (kind == ActivationKind::kSigmoid) return x.sigmoid().mul_(x.neg().sigmoid_()).mul_(gradient);
  if (kind == ActivationKind::kHardSigmoid)
    return at::hardtanh_backward(gradient, x, -3, 3).mul_(kHardSigmoidSlope);
  return HardGate(x).add_(at::hardtanh_backward(x, x, -3, 3)).mul_(gradient).div_(6);
}

Tensor Forward(const op::Activation& op, const Step& step) {
  if (IsCurve(op.kind)) return Curve(op.kind, step.In(0));
  if (op.kind == ActivationKind::kNone) return step.In(0);
  const auto top = op.kind == ActivationKind::kRelu6 ? std::optional<at::Scalar>(6) : std::nullopt;
  return step.plan().overwrites ? step.In(0).clamp_(0, top) : step.In(0).clamp(0, top);
}

void Backward(const op::Activation& op, const Step& step, const Tensor& gradient) {
  if (IsCurve(op.kind)) return step.Give(0, ThroughCurve(op.kind, step.In(0), gradient));
  if (op.kind == ActivationKind::kNone) return step.Give(0, gradient);
  const Tensor& result = step.pass().OnDevice(step.value());
  step.Give(0, op.kind == ActivationKind::kRelu6 ? at::hardtanh_backward(gradient, result, 0, 6)
                                                 : at::threshold_backward(gradient, result, 0));
}

Tensor Forward(const op::Add& op, const Step& step) {
  return step.plan().overwrites ? step.In(0).add_(step.In(1), op.scale)
                                : step.In(0).add(step.In(1), op.scale);
}

void Backward(const op::Add& op, const Step& step, const Tensor& gradient) {
  step.Give(0, gradient);
  if (step.Wants(1)) step.Give(1, op.scale == 1 ? gradient : gradient.mul(op.scale));
}

Tensor Forward(const op::Blend& op, const Step& step) {
  const std::vector<float> shares = BlendShares(op.kind, step.variables().OnHost(op.weights));
  Tensor sum = step.In(0).mul(shares[0]);
  for (int i = 1; i < step.inputs(); ++i) sum.add_(step.In(i), shares[i]);
  return sum;
}

void Backward(const op::Blend& op, const Step& step, const Tensor& gradient) {
  const std::vector<float> shares = BlendShares(op.kind, step.variables().OnHost(op.weights));
  std::vector<Tensor> of_shares;
  for (int i = 0; i < step.inputs(); ++i) {
    of_shares.push_back(gradient.mul(step.In(i)).sum(at::kFloat));
    if (step.Wants(i)) step.Give(i, gradient.mul(shares[i]));
  }
  if (!step.variables().Learns(op.weights)) return;
  const Tensor slopes = step.pass().backend.Upload(BlendSlopes(op.kind, step.variables().OnHost(op.weights)));
  step.variables().Learn(op.weights, slopes.view({step.inputs(), -1}).mul(at::stack(of_shares)).sum({1}));
}

Tensor Forward(const op::Gate&, const Step& step) { return step.In(0).mul(step.In(1)); }

void Backward(const op::Gate&, const Step& step, const Tensor& gradient) {
  if (step.Wants(0)) step.Give(0, gradient.mul(step.In(1)));
  if (step.Wants(1)) step.Give(1, gradient.mul(step.In(0)).sum({1, 2}, true, at::kFloat));
}

// The draws are our own, so that a seed means the same on any device.
Tensor Forward(const op::Dropout& op, const Step& step) {
  if (!step.pass().training) return step.In(0);
  const Backend& backend = step.pass().backend;
  Shape shape = step.shape();
  if (op.whole_images) std::ranges::fill(std::span(shape).subspan(1), 1);
  const Tensor staged = backend.Staging(ElementCount(shape));
  const std::span<float> factors = SpanOf(staged);
  const int64_t channels = shape.back();
  backend.ForEachStretch(staged.numel(), [&](int64_t first, int64_t count) {
    for (int64_t row = DivideUp(first, channels); row * channels < first + count; ++row) {
      Random draws = step.pass().random.OfRow(step.value(), row, staged.numel() / channels);
      for (float& factor : factors.subspan(row * channels, channels))
        factor = draws.Uniform() < op.keep_probability ? 1 / op.keep_probability : 0;
    }
  });
  step.saved() = {backend.Upload(staged).view(shape)};
  return step.In(0).mul(step.saved()[0]);
}

void Backward(const op::Dropout&, const Step& step, const Tensor& gradient) {
  step.Give(0, gradient.mul(step.saved()[0]));
}

// Moving elements

// The inputs from `first` on, each as this many rows, side by side.
Tensor Join(const Step& step, int first, int64_t rows) {
  std::vector<Tensor> parts;
  for (int i = first; i < step.inputs(); ++i) parts.push_back(step.In(i).view({rows, -1}));
  return at::cat(parts, 1);
}

void ShareOut(const Step& step, int first, int64_t rows, const Tensor& gradient) {
  int64_t start = 0;
  for (int i = first; i < step.inputs(); ++i) {
    const int64_t width = ElementCount(step.shape(i)) / rows;
    step.Give(i, gradient.view({rows, -1}).narrow(1, start, width));
    start += width;
  }
}

int64_t RowsOf(const Shape& shape) { return ElementCount(shape) / shape.back(); }

Tensor Forward(const op::Concat&, const Step& step) { return Join(step, 0, RowsOf(step.shape())); }

void Backward(const op::Concat&, const Step& step, const Tensor& gradient) {
  ShareOut(step, 0, RowsOf(step.shape()), gradient);
}

Tensor Forward(const op::JoinRows&, const Step& step) { return Join(step, 1, step.shape()[0]); }

void Backward(const op::JoinRows&, const Step& step, const Tensor& gradient) {
  ShareOut(step, 1, step.shape()[0], gradient);
}

Tensor Forward(const op::Columns& op, const Step& step) {
  const Tensor picks = step.pass().backend.Staging(std::ssize(op.picks), at::kLong);
  std::ranges::copy(op.picks, SpanOf<int64_t>(picks).begin());
  return step.In(0).index_select(-1, step.pass().backend.Upload(picks));
}

Tensor Forward(const op::SpatialMean&, const Step& step) { return step.In(0).mean({1, 2}); }

void Backward(const op::SpatialMean&, const Step& step, const Tensor& gradient) {
  step.Give(0, gradient.div(Pixels(SizeOf(step.shape(0)))).expand(step.shape(0)));
}

Tensor Forward(const op::Upsample&, const Step& step) {
  const Shape& coarse = step.shape(0);
  return step.In(0)
      .view({coarse[0], coarse[1], 1, coarse[2], 1, coarse[3]})
      .expand({-1, -1, 2, -1, 2, -1})
      .reshape({coarse[0], 2 * coarse[1], 2 * coarse[2], coarse[3]})
      .narrow(1, 0, step.shape()[1])
      .narrow(2, 0, step.shape()[2]);
}

void Backward(const op::Upsample&, const Step& step, const Tensor& gradient) {
  const Shape& coarse = step.shape(0);
  const Tensor even = at::constant_pad_nd(gradient, {0, 0, 0, step.shape()[2] % 2, 0, step.shape()[1] % 2});
  step.Give(0, even.view({coarse[0], coarse[1], 2, coarse[2], 2, coarse[3]}).sum({2, 4}));
}

// Cropping multiplies the map's pixels by a sparse matrix, and the way back by its transpose. Both gather, so
// no sum depends on the order in which a card's threads run.
Tensor Sample(const op::CropAndResize& op, const Step& step, const Tensor& from, bool going_back) {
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

Tensor Forward(const op::CropAndResize& op, const Step& step) { return Sample(op, step, step.In(0), false); }

void Backward(const op::CropAndResize& op, const Step& step, const Tensor& gradient) {
  step.Give(0, Sample(op, step, gradient, true));
}

// From predictions to detections

template <typename Fill>
Result FromHost(const Step& step, const Fill& fill) {
  const Tensor staged = step.pass().backend.Staging(ElementCount(step.shape()));
  fill(SpanOf(staged));
  return {.staged = staged};
}

Result Forward(const op::Input&, const Step&) { throw std::logic_error("an input is not fed"); }

Result Forward(const op::Anchors& op, const Step& step) {
  std::vector<Box>& anchors = step.pass().anchors[step.value()];
  if (anchors.empty()) {
    std::vector<Size> maps;
    for (int i = 1; i < step.inputs(); ++i) maps.push_back(SizeOf(step.shape(i)));
    anchors = AnchorsOf(op, maps, SizeOf(step.shape(0)), step.pass().training);
  }
  return FromHost(step, [&](std::span<float> out) { std::ranges::copy(AsFloats(anchors), out.begin()); });
}

Result Forward(const op::Inside&, const Step& step) {
  return FromHost(step, [&](std::span<float> marks) {
    MarkInside(AsBoxes(step.OnHost(0)), SizeOf(step.shape(1)), marks);
  });
}

Tensor Forward(const op::DecodeBoxes& op, const Step& step) {
  const Shape& shape = step.shape();
  const Tensor codes =
      step.Floats(0).view({shape[0], shape[1], -1, 4}).div(step.pass().backend.Upload(op.coder.scales));
  const Tensor anchors = step.Floats(1).unsqueeze(-2);
  const Tensor sides = anchors.narrow(-1, 2, 2).sub(anchors.narrow(-1, 0, 2));
  const Tensor centres = codes.narrow(-1, 0, 2).mul(sides).add_(anchors.narrow(-1, 0, 2).add(sides, 0.5));
  const Tensor halves = codes.narrow(-1, 2, 2).exp().mul_(sides).mul_(0.5);
  return at::cat({centres.sub(halves), centres.add(halves)}, -1);
}

Tensor Forward(const op::Scores& op, const Step& step) {
  Tensor logits = step.Floats(0).div(op.logit_scale);
  if (op.kind == ScoreKind::kSoftmax) return logits.softmax(-1);
  return op.kind == ScoreKind::kSigmoid ? logits.sigmoid_() : logits;
}

Result Forward(const op::Nms& op, const Step& step) {
  const int64_t batch = step.shape()[0];
  const std::span<const float> boxes = step.OnHost(0);
  const std::span<const float> scores = step.OnHost(1);
  const std::span<const Box> windows = AsBoxes(step.OnHost(2));
  const std::span<const float> mask = step.inputs() > 3 ? step.OnHost(3) : std::span<const float>();
  return FromHost(step, [&](std::span<float> out) {
    step.pass().backend.ForEach(batch, [&](int64_t image) {
      const auto part = [&](auto all) { return all.subspan(all.size() / batch * image, all.size() / batch); };
      ClassScores candidates = {part(scores), static_cast<int>(step.shape(1).back()), op.first_class_column};
      std::vector<float> masked;
      if (!mask.empty()) {
        masked.assign(candidates.values.begin(), candidates.values.end());
        MaskScores(step.shape(3).size() == 2 ? mask : part(mask), masked);
        candidates.values = masked;
      }
      WriteDetections(SuppressNonMaxima(op.settings, AsBoxes(part(boxes)), candidates, windows[image]),
                      part(out));
    });
  });
}

Result Forward(const op::Peaks& op, const Step& step) {
  const CenterMaps maps = {SizeOf(step.shape(0)), step.OnHost(0), step.OnHost(1), step.OnHost(2)};
  const std::span<const Box> windows = AsBoxes(step.OnHost(3));
  return FromHost(step, [&](std::span<float> out) {
    step.pass().backend.ForEach(std::ssize(windows),
                                [&](int64_t image) { WritePeaks(op, maps, windows, image, out); });
  });
}

// Losses

// The column that each row's label picks, where the label `first` picks column 0.
struct Picks {
  Tensor none;     // Of rows with a lower label.
  Tensor columns;  // There they are 0.

  Picks(const Step& step, int input, int first)
      : none(step.In(input).lt(first)), columns(step.Floats(input).sub(first).clamp_min_(0).to(at::kLong)) {}
};

// On the host, since a card that meets such an index cannot go on.
void RequireLabelsBelow(const Step& step, int input, int64_t end) {
  Require(
      std::ranges::all_of(step.OnHost(input), [&](float label) { return label < static_cast<float>(end); }),
      "a label is beyond the classes");
}

bool HasCodeForEachClass(const Step& step) { return step.shape(0).back() > 4; }

Tensor CodeColumns(const Picks& picks) {
  return at::arange(4, picks.columns.options()).add(picks.columns, 4);
}

Tensor Forward(const op::BoxLoss& op, const Step& step) {
  const auto loss = [&](const Tensor& codes) {
    return at::huber_loss(codes, step.Floats(1), at::Reduction::None, op.delta).sum({-1}, true);
  };
  if (!HasCodeForEachClass(step)) return loss(step.Floats(0));
  RequireLabelsBelow(step, 2, step.shape(0).back() / 4 + 1);
  const Picks picks(step, 2, 1);
  return loss(step.Floats(0).gather(-1, CodeColumns(picks))).masked_fill_(picks.none, 0);
}

void Backward(const op::BoxLoss& op, const Step& step, const Tensor& gradient) {
  const auto slope = [&](const Tensor& codes) {
    return codes.sub(step.Floats(1)).clamp_(-op.delta, op.delta).mul_(gradient);
  };
  if (!HasCodeForEachClass(step)) return step.Give(0, slope(step.Floats(0)));
  const Picks picks(step, 2, 1);
  const Tensor columns = CodeColumns(picks);
  const Tensor slopes = slope(step.Floats(0).gather(-1, columns)).masked_fill_(picks.none, 0);
  step.Give(0, gradient.new_zeros(step.shape(0)).scatter_(-1, columns, slopes));
}

// Of logits whose target is 0. A target of 1 is the same with the logit's sign turned.
Tensor FocalLoss(const Tensor& logits, float gamma) {
  Tensor loss = at::softplus(logits);
  return gamma == 0 ? loss : loss.mul_(logits.sigmoid().pow_(gamma));
}

Tensor FocalSlope(const Tensor& logits, float gamma) {
  Tensor wrong = logits.sigmoid();
  if (gamma == 0) return wrong;
  const Tensor slope = at::softplus(logits);
  slope.addcmul_(slope, wrong, -1).mul_(gamma).add_(wrong);
  return slope.mul_(wrong.pow_(gamma));
}

// Takes every column for a negative and then mends the label's, so that no array of targets is made.
Tensor FocalTerms(const SigmoidLoss& loss, const Step& step, Tensor (*term)(const Tensor&, float),
                  float sign) {
  const Picks picks(step, 1, 0);
  const Tensor logits = step.Floats(0);
  const Tensor terms = term(logits, loss.gamma);
  const Tensor positives = term(logits.gather(-1, picks.columns).neg_(), loss.gamma);
  if (loss.alpha) terms.mul_(1 - *loss.alpha);
  positives.mul_(sign * loss.alpha.value_or(1));
  return terms.scatter_(-1, picks.columns, terms.gather(-1, picks.columns).where(picks.none, positives));
}

Tensor Forward(const op::ClassLoss& op, const Step& step) {
  RequireLabelsBelow(step, 1, step.shape(0).back());
  if (const auto* focal = std::get_if<SigmoidLoss>(&op.kind))
    return FocalTerms(*focal, step, FocalLoss, 1).sum({-1});
  const Picks picks(step, 1, 0);
  const Tensor logs = step.Floats(0).div(std::get<SoftmaxLoss>(op.kind).logit_scale).log_softmax(-1);
  return logs.gather(-1, picks.columns).neg_().masked_fill_(picks.none, 0);
}

void Backward(const op::ClassLoss& op, const Step& step, const Tensor& gradient) {
  if (const auto* focal = std::get_if<SigmoidLoss>(&op.kind))
    return step.Give(0, FocalTerms(*focal, step, FocalSlope, -1).mul_(gradient));
  const Picks picks(step, 1, 0);
  const float scale = std::get<SoftmaxLoss>(op.kind).logit_scale;
  const Tensor slopes = step.Floats(0).div(scale).softmax(-1);
  slopes.scatter_(-1, picks.columns, slopes.gather(-1, picks.columns).sub_(1));
  step.Give(0, slopes.mul_(gradient.div(scale).masked_fill_(picks.none, 0)));
}

Tensor FlippedLogits(const Step& step) {
  const Tensor logits = step.Floats(0).clamp(-op::HeatLoss::kLargestLogit, op::HeatLoss::kLargestLogit);
  return logits.neg().where(step.In(1).lt(0), logits);
}

Tensor Forward(const op::HeatLoss& op, const Step& step) {
  return FocalLoss(FlippedLogits(step), op.gamma).mul_(step.Floats(1).abs()).sum({-1});
}

void Backward(const op::HeatLoss& op, const Step& step, const Tensor& gradient) {
  const Tensor slopes = FocalSlope(FlippedLogits(step), op.gamma).mul_(step.Floats(1)).mul_(gradient);
  step.Give(0, slopes.masked_fill_(step.Floats(0).abs().gt(op::HeatLoss::kLargestLogit), 0));
}

Tensor Forward(const op::WeightedSum& op, const Step& step) {
  return step.Floats(0).mul(step.Floats(1)).sum().mul_(op.scale);
}

void Backward(const op::WeightedSum& op, const Step& step, const Tensor& gradient) {
  step.Give(0, step.Floats(1).mul(gradient.mul(op.scale)));
}

template <
    OneOf<op::Input, op::Columns, op::Anchors, op::Inside, op::DecodeBoxes, op::Scores, op::Nms, op::Peaks>
        End>
void Backward(const End&, const Step&, const Tensor&) {
  throw std::logic_error("this op has no gradient");
}

}  // namespace

Result RunForward(const Op& op, const Step& step) {
  return std::visit([&](const auto& one) { return Result{Forward(one, step)}; }, op);
}

void RunBackward(const Op& op, const Step& step, const Tensor& gradient) {
  std::visit([&](const auto& one) { Backward(one, step, gradient); }, op);
}

}  // namespace boxwright::libtorch
