// Steps whose output rows each come from the same row of their inputs.

#include <algorithm>
#include <numeric>

#include "cpu/steps/steps.h"
#include "graph/blend.h"

namespace boxwright::cpu {
namespace {

class RowStep : public Step {
 public:
  using Step::Step;

  void Forward(const Pass& pass) override {
    ForEachTile(pass, OutputExtent(), [&](const Piece& piece, Range rows) {
      output().Fill(piece, rows, output().all_channels(),
                    [&](Rows<float> out) { ForwardTile(pass, piece, rows, out); });
    });
  }

  void Backward(const Pass& pass) override {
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

// Calls visit(a group, those of the rows that lie in it), where every so many rows make a group.
template <typename Visit>
void ForEachGroup(Range rows, int64_t group_rows, const Visit& visit) {
  for (int64_t group = rows.begin / group_rows; group * group_rows < rows.end; ++group)
    visit(group,
          Range{std::max(rows.begin, group * group_rows), std::min(rows.end, (group + 1) * group_rows)});
}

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
  Columns(const op::Columns& op, StepParts parts) : RowStep(std::move(parts)), picks_(op.picks) {}

 private:
  void ForwardTile(const Pass&, const Piece&, Range rows, Rows<float> out) const override {
    const Rows<const float> in = input()->raw().From(rows.begin);
    for (int64_t row = 0; row < rows.size(); ++row)
      std::ranges::transform(picks_, out[row], [&](int pick) { return in[row][pick]; });
  }

  std::vector<int> picks_;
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

class Blend final : public RowStep {
 public:
  Blend(const op::Blend& op, StepParts parts)
      : RowStep(std::move(parts)), kind_(op.kind), weights_(variable(op.weights)) {
    if (runs_backward()) workspace.size = tuning().pieces * weights_.size() * output().channels();
  }

  void Forward(const Pass& pass) override {
    shares_ = BlendShares(kind_, weights_.In(pass.weights));
    RowStep::Forward(pass);
  }

  void Backward(const Pass& pass) override {
    std::fill_n(pass.arena + workspace.offset, workspace.size, 0.F);
    RowStep::Backward(pass);
    if (!Learns()) return;
    std::vector<double> of_shares(shares_.size());
    for (int piece = 0; piece < tuning().pieces; ++piece) {
      for (int i = 0; i < std::ssize(of_shares); ++i) {
        const float* sums = Sums(pass, piece, i);
        of_shares[i] += std::reduce(sums, sums + output().channels(), 0.0);
      }
    }
    const std::vector<float> slopes = BlendSlopes(kind_, weights_.In(pass.weights));
    for (size_t i = 0; i < of_shares.size(); ++i) {
      weights_.In(pass.gradients)[i] += static_cast<float>(
          std::transform_reduce(of_shares.begin(), of_shares.end(), &slopes[i * of_shares.size()], 0.0));
    }
  }

  bool BackwardReads(int) const override { return Learns(); }

 private:
  bool Learns() const { return weights_.role == Variable::Role::kTrained; }
  // Of gradient * input, for each channel.
  float* Sums(const Pass& pass, int64_t piece, int index) const {
    return pass.arena + workspace.offset + (piece * weights_.size() + index) * output().channels();
  }

  void ForwardTile(const Pass&, const Piece& piece, Range rows, Rows<float> out) const override {
    for (int i = 0; i < std::ssize(shares_); ++i)
      ScaleInto(TileOf(rows), input(i)->View(rows, piece.worker.Scratch(0, TileOf(rows))), shares_[i], i > 0,
                out);
  }

  void BackwardTile(const Pass& pass, const Piece& piece, Range rows,
                    Rows<const float> gradient) const override {
    const Rows<float> room = piece.worker.Scratch(0, TileOf(rows));
    for (int i = 0; i < std::ssize(shares_); ++i) {
      if (Learns())
        MultiplyInto(TileOf(rows), input(i)->View(rows, room), gradient, true,
                     {Sums(pass, piece.index, i), 0});
      if (!input(i).takes_gradient) continue;
      ScaleInto(TileOf(rows), gradient, shares_[i], false, room);
      input(i).Deposit(piece, rows, output().all_channels(), room);
    }
  }

  BlendKind kind_;
  const Variable& weights_;
  std::vector<float> shares_;
};

// The mask is a function of the pass and the row, so Backward draws it again instead of keeping it.
class Dropout final : public RowStep {
 public:
  Dropout(const op::Dropout& op, StepParts parts)
      : RowStep(std::move(parts)), keep_(op.keep_probability), whole_images_(op.whole_images) {}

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
    const int64_t streams = whole_images_ ? output().shape()[0] : output().rows();
    ForEachGroup(rows, output().rows() / streams, [&](int64_t stream, Range own) {
      Random random = pass.random.OfRow(value(), stream, streams);
      const auto draw = [&] { return random.Uniform() < keep_ ? gain : 0; };
      const int64_t row = own.begin - rows.begin;
      if (whole_images_) return ScaleInto(TileOf(own), in.From(row), draw(), false, out.From(row));
      for (int64_t c = 0; c < output().channels(); ++c) out[row][c] = in[row][c] * draw();
    });
  }

  float keep_;
  bool whole_images_;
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

std::unique_ptr<Step> MakeStep(const op::Blend& op, StepParts parts) {
  return std::make_unique<Blend>(op, std::move(parts));
}

std::unique_ptr<Step> MakeStep(const op::Dropout& op, StepParts parts) {
  if (!parts.training) return MakeCopy(std::move(parts));
  return std::make_unique<Dropout>(op, std::move(parts));
}

}  // namespace boxwright::cpu
