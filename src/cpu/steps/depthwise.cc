#include <algorithm>

#include "cpu/steps/sliding.h"
#include "cpu/steps/steps.h"
#include "cpu/steps/three_lines.h"

namespace boxwright::cpu {
namespace {

class Depthwise final : public SlidingStep {
 public:
  Depthwise(const op::Depthwise& op, StepParts parts)
      : SlidingStep(op.window, 0, 1, std::move(parts)),
        kernel_(variable(op.kernel)),
        plain_(graph(), channels(), false) {
    if (runs_backward()) workspace.size = backward_pieces() * RoundUp(kernel_.size(), kLineFloats);
  }

  void Forward(const Pass& pass) override {
    if (!SuitsThreeLines(window()) || input()->epilogue.is_curved()) return SlidingStep::Forward(pass);
    ForEachBand(pass, [&](const Piece& piece, Range lines) {
      for (int64_t line = lines.begin; line < lines.end; ++line) FillLine(pass, piece, line);
    });
  }

  void Backward(const Pass& pass) override {
    pass.ForEachPiece(backward_pieces(), [&](const Piece& piece) {
      std::fill_n(Partial(pass, piece.index).data, kernel_.size(), 0.F);
    });
    SlidingStep::Backward(pass);
    if (!learns()) return;
    const Rows<float> gradient = {kernel_.In(pass.gradients).data(), channels()};
    pass.ForEachPiece(std::ssize(forward().taps), [&](const Piece& tap) {
      for (int64_t piece = 0; piece < backward_pieces(); ++piece) {
        ScaleInto({1, channels()}, Partial(pass, piece).From(tap.index), 1, true, gradient.From(tap.index));
      }
    });
  }

  const Variable* kernel() const override { return &kernel_; }
  bool BackwardReads(int) const override { return true; }

 private:
  // The kernel applies one epilogue: the input's if it has one.
  void FillLine(const Pass& pass, const Piece& piece, int64_t line) const {
    Lookahead lookahead = LookBeyond(line);
    const bool is_raw = !input()->epilogue.empty();
    const Affine of_input = input()->epilogue.affine(0);
    const auto make = [&](Rows<float> out, const Affine* finish = nullptr) {
      input()->WithRaw([&]<typename T>(Rows<const T> raw) {
        ThreeLines<T> seen = LinesAround<T>(forward(), line, channels(),
                                            [&](int64_t at) { return raw[at * forward().image.width]; });
        seen.of_input = is_raw ? &of_input : nullptr;
        seen.of_output = finish;
        DepthwiseKernels<T>::Get().forward({forward().grid.width, channels()}, seen, Kernel(pass), out,
                                           lookahead);
      });
    };
    is_raw ? output().Fill(piece, PixelsOf(line), {0, channels()}, make)
           : output().FillAndFinish(piece, PixelsOf(line), {0, channels()}, make);
  }

  void ForwardLine(const Pass& pass, std::span<const Tap> taps, Range pixels, Rows<float> out,
                   Lookahead& lookahead) const override {
    kernels().weighted_sum({pixels.size(), channels()}, taps, Kernel(pass), out, lookahead);
  }

  void BackwardLine(const Pass& pass, const Piece& piece, GradientTaps window, Run pixels, Rows<float> room,
                    Lookahead& lookahead) const override {
    const auto run = [&]<typename T>(const DepositTarget<T>& target) {
      DepthwiseKernels<T>::Get().backward({pixels.count, channels()}, window, Kernel(pass),
                                          Partial(pass, piece.index), target, room, lookahead);
    };
    if (!input()->epilogue.is_curved())
      return input()->WithTarget(piece, pixels, input().takes_gradient, input().adds, run);
    // The kernel is given the curve's values in cache, and leaves their gradient there.
    const Rows<float> values = room.From(pixels.count);
    const Rows<float> gradient = input().takes_gradient ? room.From(2 * pixels.count) : Rows<float>();
    input()->Read(pixels, {0, channels()}, values);
    const Rows<float> unused_sums = room.From(3 * pixels.count);
    std::fill_n(unused_sums.data, channels(), 0.F);
    run(DepositTarget<float>{
        values, plain_.affine(0), false, gradient, {unused_sums.data, unused_sums.data}});
    if (input().takes_gradient) input().Deposit(piece, pixels, {0, channels()}, gradient);
  }

  Rows<const float> Kernel(const Pass& pass) const { return {kernel_.In(pass.weights).data(), channels()}; }
  Rows<float> Partial(const Pass& pass, int64_t piece) const {
    return {pass.arena + workspace.offset + piece * RoundUp(kernel_.size(), kLineFloats), channels()};
  }

  const Variable& kernel_;
  Epilogue plain_;  // It changes nothing.
};

}  // namespace

std::unique_ptr<Step> MakeStep(const op::Depthwise& op, StepParts parts) {
  return std::make_unique<Depthwise>(op, std::move(parts));
}

}  // namespace boxwright::cpu
