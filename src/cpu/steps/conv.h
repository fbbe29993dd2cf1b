#pragma once

#include <functional>
#include <vector>

#include "cpu/steps/geometry.h"
#include "cpu/steps/joined_inputs.h"
#include "cpu/steps/partial_gradients.h"

namespace boxwright::cpu {

// A convolution is one matrix product for each tile of pixels, whose operand is gathered in cache.
class Conv : public Step {
 public:
  // It convolves the first `inputs` of the step's.
  Conv(const op::Conv& op, size_t inputs, StepParts parts);

  void Forward(const Pass& pass) override { ForwardWith(pass, StoredKernel(pass)); }
  void Backward(const Pass& pass) override;
  const Variable* kernel() const final { return &kernel_; }
  bool BackwardReads(int) const override { return learns(); }
  int64_t Multiplications() const final { return output().rows() * kernel_.size(); }
  ScratchSizes Scratch() const final;
  bool PreparesWeights() const final { return true; }

 protected:
  // For a step that adds the convolution to something. Returns whether it has put that in `out`.
  virtual bool StartTile(Range /*rows*/, Range /*next*/, Range /*slice*/, Rows<float> /*out*/,
                         Lookahead&) const {
    return false;
  }
  // Each element of the output's gradient is given to this once, under a 1x1 window.
  virtual void PassOn(const Piece&, Range /*rows*/, Range /*next*/, Range /*slice*/,
                      Rows<const float> /*gradient*/, Lookahead&) const {}

  // These have a row for each tap and input channel.
  Rows<const float> StoredKernel(const Pass& pass) const { return {kernel_.In(pass.weights).data(), out_}; }
  void ForwardWith(const Pass& pass, Rows<const float> weights);
  void BackwardWith(const Pass& pass, Rows<const float> weights);
  void AddKernelGradient(const Pass& pass, Rows<float> target) const;

  // Shares out work on the kernel among as many pieces as its size is worth.
  void ForEachShare(const Pass& pass, int64_t count, const std::function<void(Range)>& visit,
                    int64_t copies = 1) const;

 private:
  // A backward walk over positions that takes both gradients from each tile. One of its gathers has a single
  // tap. Its share of the kernel is a matrix [input taps * in, output taps * out].
  struct Sweep {
    Gather input;
    Gather output;
    Tiling tiling;
    Extent share;
    int64_t transposed_offset = 0;  // In the workspace, as is the next.
    int64_t partial_offset = 0;
  };

  int64_t depth() const { return std::ssize(forward_.taps) * in_; }
  int64_t WantedPieces() const;
  void PlanBackward(const Window& window);
  PackedMatrix Transposed(const Pass& pass, const Sweep& sweep) const;
  PartialGradients Partials(const Pass& pass, const Sweep& sweep) const;
  Rows<const float> InputTile(const Piece& piece, const Gather& gather, Range rows, Range slice) const;
  Rows<const float> GradientTile(const Piece& piece, const Sweep& sweep, Range rows) const;
  void TransposeKernel(const Pass& pass, Rows<const float> weights) const;
  void RunSweep(const Pass& pass, const Piece& piece, const Sweep& sweep) const;

  const Variable& kernel_;
  JoinedInputs source_;
  int64_t out_;
  int64_t in_;
  Gather forward_;
  Tiling tiling_;
  Slicing output_slices_;

  std::vector<Sweep> sweeps_;
  int64_t parts_ = 1;
  Slicing input_slices_;
};

}  // namespace boxwright::cpu
