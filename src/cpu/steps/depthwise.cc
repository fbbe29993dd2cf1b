#include <algorithm>

#include "cpu/steps/sliding.h"
#include "cpu/steps/steps.h"

namespace boxwright::cpu {
namespace {

class Depthwise final : public SlidingStep {
 public:
  Depthwise(const op::Depthwise& op, StepParts parts)
      : SlidingStep(op.window, 0, 1, std::move(parts)), kernel_(variable(op.kernel)) {
    if (runs_backward()) workspace.size = backward_pieces() * RoundUp(kernel_.size(), kLineFloats);
  }

  void Backward(const Pass& pass) override {
    pass.ForEachPiece(backward_pieces(), [&](const Piece& piece) {
      std::fill_n(Partial(pass, piece.index).data, kernel_.size(), 0.F);
    });
    SlidingStep::Backward(pass);
    if (kernel_.role != Variable::Role::kTrained) return;
    const Rows<float> gradient = {kernel_.In(pass.gradients).data(), channels()};
    pass.ForEachPiece(std::ssize(forward().taps), [&](const Piece& tap) {
      for (int64_t piece = 0; piece < backward_pieces(); ++piece) {
        ScaleInto({1, channels()}, Partial(pass, piece).From(tap.index), 1, true, gradient.From(tap.index));
      }
    });
  }

  bool BackwardReads(int) const override { return true; }

 private:
  void ForwardLine(const Pass& pass, std::span<const Tap> taps, Range pixels,
                   Lookahead& lookahead) const override {
    kernels().weighted_sum({pixels.size(), channels()}, taps, Kernel(pass), output().raw().From(pixels.begin),
                           lookahead);
  }

  void BackwardLine(const Pass& pass, const Piece& piece, std::span<const Tap> taps, Extent extent,
                    Rows<const float> values, Rows<float> gradient, Lookahead& lookahead) const override {
    kernels().weighted_sum_backward(extent, taps, Kernel(pass), values, gradient, Partial(pass, piece.index),
                                    lookahead);
  }

  Rows<const float> Kernel(const Pass& pass) const { return {kernel_.In(pass.weights).data(), channels()}; }
  Rows<float> Partial(const Pass& pass, int64_t piece) const {
    return {pass.arena + workspace.offset + piece * RoundUp(kernel_.size(), kLineFloats), channels()};
  }

  const Variable& kernel_;
};

}  // namespace

std::unique_ptr<Step> MakeStep(const op::Depthwise& op, StepParts parts) {
  return std::make_unique<Depthwise>(op, std::move(parts));
}

}  // namespace boxwright::cpu
