#pragma once

#include <functional>
#include <span>
#include <vector>

#include "cpu/kernels/depthwise_kernels.h"
#include "cpu/step.h"
#include "cpu/steps/geometry.h"

namespace boxwright::cpu {

// An op that slides a window over each channel by itself. It works a line of pixels at a time, from the
// few lines around it, which are loaded once and kept in cache.
class SlidingStep : public Step {
 public:
  // `padding` stands outside the input. A line of the output's gradient has `gradient_planes` times its
  // channels.
  SlidingStep(const Window& window, float padding, int gradient_planes, StepParts parts);

  void Forward(const Pass& pass) override;
  void Backward(const Pass& pass) override;
  ScratchSizes Scratch() const final;
  int64_t Multiplications() const final;

 protected:
  virtual void ForwardLine(const Pass& pass, std::span<const Tap> taps, Range pixels, Rows<float> out,
                           Lookahead& lookahead) const = 0;
  virtual void LoadGradientLine(const Pass& pass, Range pixels, Rows<float> line) const;
  // Deposits into one phase of a line of the input, for which there is `room`: four times over if the
  // input's epilogue is curved.
  virtual void BackwardLine(const Pass& pass, const Piece& piece, GradientTaps window, Run pixels,
                            Rows<float> room, Lookahead& lookahead) const = 0;

  // Some lines of the output, counted through the batch, for each piece.
  void ForEachBand(const Pass& pass, const std::function<void(const Piece&, Range lines)>& visit) const;
  // What the line of the output after this one needs.
  Lookahead LookBeyond(int64_t line) const;
  Range PixelsOf(int64_t line) const {
    return {line * forward_.grid.width, (line + 1) * forward_.grid.width};
  }

  const Window& window() const { return window_; }
  const Gather& forward() const { return forward_; }
  int64_t channels() const { return output().channels(); }
  int64_t backward_pieces() const { return Pieces(*input().tensor); }
  const WindowKernels& kernels() const { return kernels_; }

 private:
  int64_t Pieces(const Tensor& tensor) const;
  Extent Room() const {
    return {(input()->epilogue.is_curved() ? 4 : 1) * int64_t{forward_.image.width}, channels()};
  }

  const WindowKernels& kernels_ = WindowKernels::Get();
  Window window_;
  float padding_;
  int gradient_planes_;
  Gather forward_;
  std::vector<Phase> phases_;
};

}  // namespace boxwright::cpu
