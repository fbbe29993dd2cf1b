// Steps whose output rows each come from the same row of their inputs.

#include "cpu/steps/steps.h"

namespace boxwright::cpu {
namespace {

class RowStep : public Step {
 public:
  using Step::Step;

  void Forward(const Pass& pass) final {
    ForEachTile(pass, OutputExtent(), [&](const Piece& piece, Range rows) {
      output().Fill(piece, rows, output().all_channels(),
                    [&](Rows<float> out) { ForwardTile(pass, piece, rows, out); });
    });
  }

  void Backward(const Pass& pass) final {
    ForEachTile(pass, OutputExtent(), [&](const Piece& piece, Range rows) {
      BackwardTile(pass, piece, rows, output().ViewGradient(rows, piece.worker.Scratch(1, TileOf(rows))));
    });
  }

  ScratchSizes Scratch() const final { return {TileFloats(OutputExtent()), TileFloats(OutputExtent())}; }

 protected:
  virtual void ForwardTile(const Pass& pass, const Piece& piece, Range rows, Rows<float> out) const = 0;
  virtual void BackwardTile(const Pass&, const Piece&, Range, Rows<const float>) const {}

  Extent TileOf(Range rows) const { return {rows.size(), output().channels()}; }
};

// With one input it is a copy.
class Concat final : public RowStep {
 public:
  using RowStep::RowStep;

 private:
  void ForwardTile(const Pass&, const Piece&, Range rows, Rows<float> out) const override {
    for (const Operand& part : inputs()) {
      part->Read(rows, part->all_channels(), out);
      out = out.From(0, part->channels());
    }
  }

  void BackwardTile(const Pass&, const Piece& piece, Range rows, Rows<const float> gradient) const override {
    for (const Operand& part : inputs()) {
      if (part.takes_gradient) part.Deposit(piece, rows, part->all_channels(), gradient);
      gradient = gradient.From(0, part->channels());
    }
  }
};

class Columns final : public RowStep {
 public:
  Columns(const op::Columns& op, StepParts parts)
      : RowStep(std::move(parts)), columns_{op.first, op.first + op.count} {}

 private:
  void ForwardTile(const Pass&, const Piece&, Range rows, Rows<float> out) const override {
    input()->Read(rows, columns_, out);
  }

  Range columns_;
};

class Add final : public RowStep {
 public:
  Add(const op::Add& op, StepParts parts) : RowStep(std::move(parts)), scale_(op.scale) {}

 private:
  void ForwardTile(const Pass&, const Piece& piece, Range rows, Rows<float> out) const override {
    input(0)->Read(rows, output().all_channels(), out);
    ScaleInto(TileOf(rows), input(1)->View(rows, piece.worker.Scratch(0, TileOf(rows))), scale_, true, out);
  }

  void BackwardTile(const Pass&, const Piece& piece, Range rows, Rows<const float> gradient) const override {
    if (input(0).takes_gradient) input(0).Deposit(piece, rows, output().all_channels(), gradient);
    if (!input(1).takes_gradient) return;
    if (scale_ != 1) {
      const Rows<float> scaled = piece.worker.Scratch(0, TileOf(rows));
      ScaleInto(TileOf(rows), gradient, scale_, false, scaled);
      gradient = scaled;
    }
    input(1).Deposit(piece, rows, output().all_channels(), gradient);
  }

  float scale_;
};

// The mask is a function of the pass and the row, so Backward draws it again instead of keeping it.
class Dropout final : public RowStep {
 public:
  Dropout(const op::Dropout& op, StepParts parts) : RowStep(std::move(parts)), keep_(op.keep_probability) {}

 private:
  void ForwardTile(const Pass& pass, const Piece&, Range rows, Rows<float> out) const override {
    Mask(pass, rows, input()->View(rows, out), out);
  }

  void BackwardTile(const Pass& pass, const Piece& piece, Range rows,
                    Rows<const float> gradient) const override {
    const Rows<float> masked = piece.worker.Scratch(0, TileOf(rows));
    Mask(pass, rows, gradient, masked);
    input().Deposit(piece, rows, output().all_channels(), masked);
  }

  void Mask(const Pass& pass, Range rows, Rows<const float> in, Rows<float> out) const {
    const float gain = 1 / keep_;
    for (int64_t row = 0; row < rows.size(); ++row) {
      Random random = pass.random.OfRow(value(), rows.begin + row, output().rows());
      for (int64_t c = 0; c < output().channels(); ++c)
        out[row][c] = in[row][c] * (random.Uniform() < keep_ ? gain : 0);
    }
  }

  float keep_;
};

}  // namespace

std::unique_ptr<Step> MakeCopy(StepParts parts) { return std::make_unique<Concat>(std::move(parts)); }

std::unique_ptr<Step> MakeStep(const op::Concat&, StepParts parts) {
  return std::make_unique<Concat>(std::move(parts));
}

std::unique_ptr<Step> MakeStep(const op::Columns& op, StepParts parts) {
  return std::make_unique<Columns>(op, std::move(parts));
}

std::unique_ptr<Step> MakeStep(const op::Add& op, StepParts parts) {
  return std::make_unique<Add>(op, std::move(parts));
}

std::unique_ptr<Step> MakeStep(const op::Dropout& op, StepParts parts) {
  if (!parts.training) return MakeCopy(std::move(parts));
  return std::make_unique<Dropout>(op, std::move(parts));
}

}  // namespace boxwright::cpu
