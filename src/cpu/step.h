#pragma once

#include <memory>
#include <vector>

#include "cpu/tensor.h"
#include "cpu/tiling.h"
#include "graph/buffer_packing.h"

namespace boxwright::cpu {

// A tensor as one of a step's inputs.
struct Operand {
  Tensor* tensor = nullptr;
  bool takes_gradient = false;
  bool adds = false;  // Another deposit comes before this one.

  Tensor* operator->() const { return tensor; }
  void Deposit(const Piece& piece, Run run, Range channels, Rows<const float> incoming) const {
    tensor->Deposit(piece, run, channels, incoming, adds);
  }
};

struct StepParts {
  const Graph& graph;
  const Tuning& tuning;
  Value value;
  bool training;
  bool runs_backward;  // False if only the output's epilogue has anything to learn, or nothing has.
  std::vector<Operand> inputs;
  Tensor& output;
};

// One op, with the epilogues of its inputs and of its output fused in.
class Step {
 public:
  explicit Step(StepParts parts) : parts_(std::move(parts)) {}
  virtual ~Step() = default;

  virtual void Forward(const Pass& pass) = 0;
  virtual void Backward(const Pass&) {}
  // Whether Backward reads the values of an input, which must then be kept for it.
  virtual bool BackwardReads(int /*input*/) const { return false; }
  // Whether its forward workspace holds only what it makes of the weights.
  virtual bool PreparesWeights() const { return false; }
  // The most that it asks of a worker.
  virtual ScratchSizes Scratch() const { return {}; }
  // Roughly those of Forward, to judge what running it again would cost.
  virtual int64_t Multiplications() const { return 0; }
  // The weights that it multiplies its input by, if any.
  virtual const Variable* kernel() const { return nullptr; }
  // Those of its layers as they are written, for the profile.
  virtual int64_t DirectMultiplications() const {
    return kernel() != nullptr ? output().rows() * kernel()->size() : 0;
  }

  bool learns() const { return kernel() != nullptr && kernel()->role == Variable::Role::kTrained; }
  bool runs_backward() const { return parts_.runs_backward; }
  Value value() const { return parts_.value; }
  std::vector<Operand>& inputs() { return parts_.inputs; }
  const std::vector<Operand>& inputs() const { return parts_.inputs; }
  const Operand& input(int index = 0) const { return parts_.inputs[index]; }
  Tensor& output() const { return parts_.output; }

  // Arena memory that a step sizes for itself. The executor sets the offsets before each run.
  Buffer forward_workspace;
  Buffer kept;       // From Forward to Backward.
  Buffer workspace;  // During Backward.

 protected:
  const Tuning& tuning() const { return parts_.tuning; }
  bool training() const { return parts_.training; }
  const Graph& graph() const { return parts_.graph; }
  const Variable& variable(VariableId id) const { return parts_.graph.variables()[id]; }

  // Calls visit(piece, rows) in parallel over tiles of `rows` rows.
  template <typename Visit>
  void ForEachTile(const Pass& pass, Extent extent, const Visit& visit) const {
    const Tiling tiling = TilingOf(extent);
    pass.ForEachPiece(tiling.parts(), [&](const Piece& piece) {
      tiling.ForEachTile(piece.index, [&](Range rows) { visit(piece, rows); });
    });
  }
  int64_t TileFloats(Extent extent) const { return TilingOf(extent).most_tile_rows() * extent.channels; }
  Extent OutputExtent() const { return {output().rows(), output().channels()}; }

 private:
  Tiling TilingOf(Extent extent) const {
    return Tiling::OfAnyHeight(extent.rows, 2 * extent.channels, tuning());
  }

  StepParts parts_;
};

inline void ScaleInto(Extent extent, Rows<const float> in, float factor, bool add, Rows<float> out) {
  TensorKernels<float>::Get().scale_into(extent, in, factor, add, out);
}

inline void MultiplyInto(Extent extent, Rows<const float> a, Rows<const float> b, bool add, Rows<float> out) {
  TensorKernels<float>::Get().multiply(extent, a, b, add, out);
}

}  // namespace boxwright::cpu
