// A 1x1 layer and the 3x3 depthwise layer after it, where no gradient is needed. The wide tensor between them
// never leaves the cache: its lines are made as the window reaches them.

#include <algorithm>
#include <array>
#include <utility>

#include "cpu/steps/steps.h"
#include "cpu/steps/three_lines.h"
#include "graph/shapes.h"

namespace boxwright::cpu {
namespace {

class ExpandedDepthwise final : public Step {
 public:
  ExpandedDepthwise(const op::Conv& conv, Epilogue epilogue, const op::Depthwise& depthwise, StepParts parts)
      : Step(std::move(parts)),
        expansion_(variable(conv.kernel)),
        window_(variable(depthwise.kernel)),
        epilogue_(std::move(epilogue)),
        gather_(ForwardGather(depthwise.window, SizeOf(input()->shape()))),
        in_(input()->channels()),
        out_(output().channels()) {
    forward_workspace.size = PackedMatrix::Size({in_, out_}, tuning().precision);
  }

  void Forward(const Pass& pass) override {
    epilogue_.PrepareForward(pass.weights, {}, {}, 0);
    Packed(pass).Set({0, in_}, {0, out_}, {expansion_.In(pass.weights).data(), out_});
    const int64_t lines = output().rows() / gather_.grid.width;
    const int64_t bands = tuning().wanted_pieces();
    pass.ForEachPiece(bands,
                      [&](const Piece& piece) { RunBand(pass, piece, EvenPart(lines, bands, piece.index)); });
  }

  ScratchSizes Scratch() const override { return {4 * SlotFloats(), gather_.grid.width * out_}; }
  int64_t Multiplications() const override {
    return DirectMultiplications() + 2 * output().rows() * window_.size();
  }
  int64_t DirectMultiplications() const override {
    return input()->rows() * expansion_.size() + output().rows() * window_.size();
  }

 private:
  PackedMatrix Packed(const Pass& pass) const {
    return {pass.arena + forward_workspace.offset, in_, tuning().precision};
  }
  int64_t SlotFloats() const { return gather_.image.width * PaddedStride(std::max(in_, out_)); }

  void RunBand(const Pass& pass, const Piece& piece, Range lines) {
    const int64_t width = gather_.image.width;
    // Three wide lines, and then one of the input.
    const Rows<float> slots = piece.worker.Scratch(0, {4, SlotFloats()});
    std::array<int64_t, 3> held = {-1, -1, -1};
    const Affine of_wide = epilogue_.affine(0);
    const auto wide_line = [&](int64_t line) -> const float* {
      const Rows<float> wide = {slots[line % 3], PaddedStride(out_)};
      if (std::exchange(held.at(line % 3), line) == line) return wide.data;
      Lookahead lookahead;
      input()->ExpectValues(lookahead, Run((line + 1) * width, width), {0, in_});
      const Rows<const float> values = input()->View({line * width, (line + 1) * width}, {slots[3], in_});
      Multiply({width, out_, in_, Elements::Of(values), Packed(pass).From(0), wide, false, true, &of_wide},
               lookahead, tuning().precision);
      return wide.data;
    };
    for (int64_t line = lines.begin; line < lines.end; ++line) {
      const Run pixels(line * gather_.grid.width, gather_.grid.width);
      ThreeLines<float> seen = LinesAround<float>(gather_, line, PaddedStride(out_), wide_line);
      Lookahead lookahead;
      output().ExpectValues(lookahead, Run(pixels.first + pixels.count, pixels.count), {0, out_});
      output().FillAndFinish(piece, pixels, {0, out_}, [&](Rows<float> out, const Affine* finish) {
        seen.of_output = finish;
        DepthwiseKernels<float>::Get().forward({pixels.count, out_}, seen,
                                               {window_.In(pass.weights).data(), out_}, out, lookahead);
      });
    }
  }

  const Variable& expansion_;
  const Variable& window_;
  Epilogue epilogue_;
  Gather gather_;
  int64_t in_;
  int64_t out_;
};

}  // namespace

std::unique_ptr<Step> MakeExpandedDepthwise(const op::Conv& conv, Epilogue epilogue,
                                            const op::Depthwise& depthwise, StepParts parts) {
  return std::make_unique<ExpandedDepthwise>(conv, std::move(epilogue), depthwise, std::move(parts));
}

}  // namespace boxwright::cpu
