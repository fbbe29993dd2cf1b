// shortcut + scale * (a 1x1 layer and its bias or frozen batch norm), with only the sum stored. The scale and
// the batch norm are folded into the weights in each pass, and their gradients follow from the folded ones'.

#include <algorithm>
#include <utility>

#include "cpu/steps/conv.h"
#include "cpu/steps/steps.h"

namespace boxwright::cpu {
namespace {

class ResidualConv final : public Conv {
 public:
  ResidualConv(const op::Conv& op, size_t inputs, Epilogue epilogue, float scale, StepParts parts)
      : Conv(op, inputs, std::move(parts)),
        epilogue_(std::move(epilogue)),
        scale_(scale),
        extent_{kernel()->size() / output().channels(), output().channels()},
        forward_room_(forward_workspace.size),
        backward_room_(workspace.size),
        factors_(extent_.channels),
        shifts_(extent_.channels) {
    forward_workspace.size += kernel()->size();
    if (runs_backward()) workspace.size += kernel()->size();
  }

  void Forward(const Pass& pass) override {
    epilogue_.PrepareForward(pass.weights, {}, {}, 0);
    const Affine affine = epilogue_.affine(0);
    for (int64_t c = 0; c < extent_.channels; ++c) {
      factors_[c] = scale_ * affine.scale[c];
      shifts_[c] = scale_ * affine.shift[c];
    }
    const Rows<float> folded = {pass.arena + forward_workspace.offset + forward_room_, extent_.channels};
    if (!pass.has_prepared_weights) Fold(pass, folded);
    ForwardWith(pass, folded);
  }

  void Backward(const Pass& pass) override {
    const Rows<float> room = {pass.arena + workspace.offset + backward_room_, extent_.channels};
    Fold(pass, room);
    BackwardWith(pass, room);
    ForEachShare(pass, extent_.rows, [&](Range rows) { std::fill(room[rows.begin], room[rows.end], 0.F); });
    AddKernelGradient(pass, room);
    Unfold(pass, room);
  }

  bool BackwardReads(int index) const override { return index + 1 < std::ssize(inputs()); }

 private:
  const Operand& shortcut() const { return inputs().back(); }

  bool StartTile(Range rows, Range next, Range slice, Rows<float> out, Lookahead& lookahead) const override {
    shortcut()->Read(rows, slice, out);
    ScaleInto({rows.size(), slice.size()}, {&shifts_[slice.begin], 0}, 1, true, out);
    shortcut()->ExpectValues(lookahead, next, slice);
    return true;
  }

  void PassOn(const Piece& piece, Range rows, Range next, Range slice, Rows<const float> gradient,
              Lookahead& lookahead) const override {
    if (!shortcut().takes_gradient || slice.size() == 0) return;
    shortcut().Deposit(piece, rows, slice, gradient);
    shortcut()->ExpectDeposit(lookahead, next, slice);
    if (shortcut()->epilogue.gradient_needs_raw()) shortcut()->ExpectValues(lookahead, next, slice);
  }

  void Fold(const Pass& pass, Rows<float> folded) const {
    ForEachShare(pass, extent_.rows, [&](Range rows) {
      for (int64_t row = rows.begin; row < rows.end; ++row) {
        const float* weights = StoredKernel(pass)[row];
        std::transform(weights, weights + extent_.channels, factors_.begin(), folded[row], std::multiplies());
      }
    });
  }

  // The sum of gradient * raw output, which gamma needs, is that of weight * its gradient.
  void Unfold(const Pass& pass, Rows<const float> of_folded) {
    const Rows<float> of_kernel = {kernel()->In(pass.gradients).data(), extent_.channels};
    std::vector<double> plain(extent_.channels);
    std::vector<double> weighted(extent_.channels);
    const float* mean = epilogue_.affine(0).mean;
    ForEachShare(pass, DivideUp(extent_.channels, kLineFloats), [&](Range lines) {
      const Range columns = {lines.begin * kLineFloats, std::min(lines.end * kLineFloats, extent_.channels)};
      for (int64_t row = 0; row < extent_.rows; ++row) {
        const float* weights = StoredKernel(pass)[row];
        for (int64_t c = columns.begin; c < columns.end; ++c) {
          weighted[c] += weights[c] * of_folded[row][c];
          of_kernel[row][c] += factors_[c] * of_folded[row][c];
        }
      }
      for (int64_t c = columns.begin; c < columns.end; ++c) {
        plain[c] = scale_ * output().gradient_sums()[c];
        weighted[c] = scale_ * weighted[c] - mean[c] * plain[c];
      }
    });
    epilogue_.PrepareBackward(plain, weighted, pass.gradients);
  }

  Epilogue epilogue_;
  float scale_;
  Extent extent_;         // Of the kernel.
  int64_t forward_room_;  // Where in each workspace there is room for another kernel.
  int64_t backward_room_;
  AlignedFloats factors_, shifts_;
};

}  // namespace

std::unique_ptr<Step> MakeResidualConv(const op::Conv& op, Epilogue epilogue, float scale, StepParts parts) {
  const size_t inputs = parts.inputs.size() - 1;
  return std::make_unique<ResidualConv>(op, inputs, std::move(epilogue), scale, std::move(parts));
}

}  // namespace boxwright::cpu
