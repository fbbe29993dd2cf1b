// Going forward this walks as a convolution does going back, and the other way round.

#include <algorithm>
#include <utility>

#include "cpu/steps/geometry.h"
#include "cpu/steps/partial_gradients.h"
#include "cpu/steps/steps.h"
#include "graph/shapes.h"

namespace boxwright::cpu {
namespace {

class TransposedConv final : public Step {
 public:
  TransposedConv(const op::TransposedConv& op, StepParts parts)
      : Step(std::move(parts)),
        kernel_(variable(op.kernel)),
        in_(input()->channels()),
        out_(output().channels()),
        matrix_{op.window.taps() * out_, in_},
        phases_(BackwardPhases(op.window, SizeOf(output().shape()))),
        reached_(ForwardGather(op.window, SizeOf(output().shape()))),
        tiling_(input()->rows(), matrix_.rows + in_, tuning().wanted_pieces(), tuning()) {
    tiling_.SpreadOver(tuning().wanted_pieces());
    Require(
        std::min(op.window.size.height, op.window.size.width) >= op.window.stride && op.window.dilation == 1,
        "a transposed window leaves gaps");
    for (const Phase& phase : phases_) {
      offsets_.push_back(forward_workspace.size);
      forward_workspace.size += PackedMatrix::Size({DepthOf(phase), out_}, tuning().precision);
    }
    if (runs_backward()) workspace.size = PackedSize() + PartialGradients::Size(matrix_, tiling_.parts());
  }

  void Forward(const Pass& pass) override {
    pass.ForEachPiece(std::ssize(phases_), [&](const Piece& phase) {
      for (int64_t row = 0; const TapOffset& tap : phases_[phase.index].output.taps) {
        OfPhase(pass, phase.index)
            .Set({row, row + in_}, {0, out_}, Stored(pass).From(tap.index * out_).Transposed());
        row += in_;
      }
    });
    pass.ForEachPiece(tiling_.parts(), [&](const Piece& piece) {
      for (int phase = 0; phase < std::ssize(phases_); ++phase)
        tiling_.ForEachTile(piece.index, [&](Range rows) { ForwardTile(pass, piece, phase, rows); });
    });
  }

  void Backward(const Pass& pass) override {
    const PackedMatrix packed(pass.arena + workspace.offset, matrix_.rows, tuning().precision);
    const PartialGradients partials(pass.arena + workspace.offset + PackedSize(), matrix_, tiling_.parts(),
                                    false);
    if (input().takes_gradient) packed.Set({0, matrix_.rows}, {0, in_}, Stored(pass));
    pass.ForEachPiece(tiling_.parts(), [&](const Piece& piece) {
      bool started = false;
      tiling_.ForEachTile(piece.index, [&](Range rows) {
        const Rows<const float> gradient =
            GatherTile(reached_, rows, out_, piece.worker.Tile(0, {rows.size(), matrix_.rows}),
                       [&](Run run, Rows<float> to) { output().ReadGradient(run, {0, out_}, to); });
        const Rows<float> room = piece.worker.Tile(1, {rows.size(), in_});
        if (learns()) {
          input()->Read(rows, {0, in_}, room);
          Multiply(partials.OfTile(piece.index, {0, matrix_.rows}, rows.size(), gradient, room,
                                   std::exchange(started, true)),
                   tuning().precision);
        }
        if (!input().takes_gradient) return;
        Multiply({rows.size(), in_, matrix_.rows, Elements::Of(gradient), packed.From(0), room},
                 tuning().precision);
        input().Deposit(piece, rows, {0, in_}, room);
      });
    });
    if (!learns()) return;
    pass.ForEachPiece(matrix_.rows / out_, [&](const Piece& tap) {
      const Range rows = {tap.index * out_, (tap.index + 1) * out_};
      partials.AddTo(rows, {0, in_}, {&kernel_.In(pass.gradients)[rows.begin * in_], in_});
    });
  }

  const Variable* kernel() const override { return &kernel_; }
  bool BackwardReads(int) const override { return learns(); }
  int64_t Multiplications() const override { return input()->rows() * kernel_.size(); }
  int64_t DirectMultiplications() const override { return Multiplications(); }
  ScratchSizes Scratch() const override {
    const int64_t rows = tiling_.most_tile_rows();
    const int64_t widest = std::max(in_, out_);
    return {rows * PaddedStride(std::ssize(reached_.taps) * widest) + rows * PaddedStride(out_),
            rows * PaddedStride(widest)};
  }

 private:
  int64_t DepthOf(const Phase& phase) const { return std::ssize(phase.output.taps) * in_; }
  int64_t PackedSize() const { return PackedMatrix::Size(matrix_, tuning().precision); }
  Elements Stored(const Pass& pass) const { return {kernel_.In(pass.weights).data(), in_}; }
  PackedMatrix OfPhase(const Pass& pass, int64_t phase) const {
    return {pass.arena + forward_workspace.offset + offsets_[phase], DepthOf(phases_[phase]),
            tuning().precision};
  }

  // A phase's names are a convolution's, whose output is our input. Its positions are our input's pixels.
  void ForwardTile(const Pass& pass, const Piece& piece, int index, Range rows) {
    const Phase& phase = phases_[index];
    const int64_t stride = PaddedStride(DepthOf(phase));
    float* room = piece.worker.Scratch(0, {rows.size(), stride + PaddedStride(out_)}).data;
    const Rows<float> result = {room + rows.size() * stride, PaddedStride(out_)};
    const Rows<const float> values =
        GatherTile(phase.output, rows, in_, {room, stride},
                   [&](Run run, Rows<float> to) { input()->Read(run, {0, in_}, to); });
    Multiply({rows.size(), out_, DepthOf(phase), Elements::Of(values), OfPhase(pass, index).From(0), result,
              false, true},
             tuning().precision);
    phase.input.ForEachRun(
        rows, [&](int64_t row, int, Run run) { output().Write(piece, run, {0, out_}, result.From(row)); },
        [](int64_t, int, int64_t) {});
  }

  const Variable& kernel_;
  int64_t in_;
  int64_t out_;
  Extent matrix_;  // The kernel, as it is stored.
  std::vector<Phase> phases_;
  std::vector<int64_t> offsets_;  // Of each phase's weights in the forward workspace.
  Gather reached_;                // The outputs that each input adds to.
  Tiling tiling_;
};

}  // namespace

std::unique_ptr<Step> MakeStep(const op::TransposedConv& op, StepParts parts) {
  return std::make_unique<TransposedConv>(op, std::move(parts));
}

}  // namespace boxwright::cpu
