#pragma once

#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/convolution.h>
#include <ATen/ops/convolution_backward.h>
#include <ATen/ops/max_pool2d_with_indices.h>
#include <ATen/ops/max_pool2d_with_indices_backward.h>

#include <array>
#include <cmath>

#include "base/overloaded.h"
#include "graph/shapes.h"
#include "torch/step.h"

// Convolutions and pools.
namespace boxwright::libtorch::ops {

using Pair = std::array<int64_t, 2>;

inline Pair Both(int64_t number) { return {number, number}; }
inline Pair Sides(Size size) { return {size.height, size.width}; }
// LibTorch names an image's channels before its height, wherever they lie. Neither moves a number.
inline Tensor Nchw(const Tensor& image) { return image.permute({0, 3, 1, 2}); }
inline Tensor Nhwc(const Tensor& image) { return image.permute({0, 2, 3, 1}); }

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

inline Tensor Convolve(const Tensor& image, const Tensor& kernel, const Window& window) {
  const Frame frame(window, image.sizes().vec());
  return Nhwc(at::convolution(frame.Pad(image, 0), kernel, {}, Both(window.stride), Sides(frame.given),
                              Both(window.dilation), false, Both(0), image.size(3) / kernel.size(1)));
}

// Gives the image its gradient, and returns the kernel's if that `learns`.
inline Tensor ConvolveBack(const Step& step, const Tensor& gradient, const Tensor& image,
                           const Tensor& kernel, const Window& window, bool learns) {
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
inline Size FullSize(const op::TransposedConv& op, const Step& step) {
  const Size input = SizeOf(step.shape(0));
  return {(input.height - 1) * op.window.stride + op.window.size.height,
          (input.width - 1) * op.window.stride + op.window.size.width};
}

inline const Tensor& KernelOf(const op::TransposedConv& op, const Step& step) {
  return step.variables().Kernel(op.kernel, op.window.size, step.shape(0).back(), step.type());
}

inline Tensor Forward(const op::TransposedConv& op, const Step& step) {
  const Size output = SizeOf(step.shape());
  const Size before = op.window.Before(output);
  return Nhwc(at::convolution(Nchw(step.In(0).to(step.type())), KernelOf(op, step), {},
                              Both(op.window.stride), Both(0), Both(1), true, Both(0), 1))
      .narrow(1, before.height, output.height)
      .narrow(2, before.width, output.width);
}

inline void Backward(const op::TransposedConv& op, const Step& step, const Tensor& gradient) {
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
inline Tensor OnesKernel(const Tensor& like, const Window& window, int64_t channels) {
  return Nchw(like.new_ones({channels, window.size.height, window.size.width, 1}));
}

inline Tensor Forward(const op::AveragePool& op, const Step& step) {
  const Tensor& image = step.In(0);
  step.saved() = {Convolve(image.new_ones({1, image.size(1), image.size(2), 1}),
                           OnesKernel(image, op.window, 1), op.window)};
  return Convolve(image, OnesKernel(image, op.window, image.size(3)), op.window).div_(step.saved()[0]);
}

inline void Backward(const op::AveragePool& op, const Step& step, const Tensor& gradient) {
  ConvolveBack(step, gradient.div(step.saved()[0]), gradient.new_empty(step.shape(0)),
               OnesKernel(gradient, op.window, gradient.size(3)), op.window, false);
}

// LibTorch pads a pool by no more than half of its undilated window.
inline Frame FrameOf(const op::MaxPool& op, const Step& step) {
  const Frame frame(op.window, step.shape(0));
  return op.window.dilation > 1 || op.pads_with_zeros ? frame.AllStored() : frame;
}

inline Tensor Forward(const op::MaxPool& op, const Step& step) {
  const Frame frame = FrameOf(op, step);
  const auto [maxima, places] = at::max_pool2d_with_indices(
      frame.Pad(step.In(0), op.pads_with_zeros ? 0 : -HUGE_VAL), Sides(op.window.size),
      Both(op.window.stride), Sides(frame.given), Both(op.window.dilation));
  step.saved() = {places};
  return Nhwc(maxima);
}

inline void Backward(const op::MaxPool& op, const Step& step, const Tensor& gradient) {
  const Frame frame = FrameOf(op, step);
  Shape padded = step.shape(0);
  padded[1] += frame.before.height + frame.after.height;
  padded[2] += frame.before.width + frame.after.width;
  step.Give(
      0, frame.Unpad(at::max_pool2d_with_indices_backward(
             Nchw(gradient), Nchw(gradient.new_empty(padded)), Sides(op.window.size), Both(op.window.stride),
             Sides(frame.given), Both(op.window.dilation), false, step.saved()[0])));
}

}  // namespace boxwright::libtorch::ops
