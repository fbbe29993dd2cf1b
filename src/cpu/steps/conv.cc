// A convolution is one matrix product for each tile of pixels, whose operand is gathered in cache.

#include <algorithm>
#include <utility>

#include "cpu/steps/geometry.h"
#include "cpu/steps/steps.h"
#include "cpu/steps/winograd.h"
#include "graph/shapes.h"

namespace boxwright::cpu {
namespace {

// Each part of the rows has its own copy of the kernel's gradient. Together they should stay in cache.
constexpr int64_t kPartialFloatsPerPiece = 16384;
// A piece with fewer is not worth handing out.
constexpr int64_t kLeastMultiplications = 1 << 18;
// An input as thin as this makes a poor side of a product.
constexpr int64_t kThinChannels = 8;

// Lays the taps of each position side by side, with zeros for the padding.
template <typename Read>
Rows<const float> GatherTile(const Gather& gather, Range positions, int64_t channels, Rows<float> tile,
                             const Read& read) {
  gather.ForEachRun(
      positions, [&](int64_t position, int tap, Run run) { read(run, tile.From(position, tap * channels)); },
      [&](int64_t position, int tap, int64_t count) {
        for (int64_t row = position; row < position + count; ++row)
          std::fill_n(tile[row] + tap * channels, channels, 0.F);
      });
  return tile;
}

class Conv final : public Step {
 public:
  Conv(const op::Conv& op, StepParts parts)
      : Step(std::move(parts)),
        kernel_(variable(op.kernel)),
        in_(kernel_.size() / op.window.taps() / output().channels()),
        out_(output().channels()),
        forward_(ForwardGather(op.window, SizeOf(input()->shape()))),
        tiling_(output().rows(), op.window.taps() * in_ + out_, tuning().pieces, tuning()),
        output_slices_(out_, tuning().wanted_pieces() / tiling_.parts(), tuning().min_slice) {
    tiling_.SpreadOver(WantedPieces() / output_slices_.count());
    forward_workspace.size = PackedMatrix::Size({depth(), out_}, tuning().precision);
    if (runs_backward()) PlanBackward(op.window);
  }

  void Forward(const Pass& pass) override {
    const PackedMatrix packed(pass.arena + forward_workspace.offset, depth(), tuning().precision);
    ForEachShare(pass, depth(),
                 [&](Range rows) { packed.Set(rows, {0, out_}, Kernel(pass).From(rows.begin)); });
    pass.ForEachPiece(tiling_.parts() * output_slices_.count(), [&](const Piece& piece) {
      const Range slice = output_slices_[piece.index % output_slices_.count()];
      tiling_.ForEachTileAndNext(piece.index / output_slices_.count(), [&](Range rows, Range next) {
        Lookahead lookahead;
        ExpectInputs(lookahead, forward_.Span(next), {0, in_});
        output().ExpectValues(lookahead, next, slice);
        output().Fill(piece, rows, slice, [&](Rows<float> out) {
          Multiply(
              {rows.size(), slice.size(), depth(), Elements::Of(InputTile(piece, forward_, rows, {0, in_})),
               packed.From(slice.begin), out, false, true},
              lookahead, tuning().precision);
        });
      });
    });
  }

  void Backward(const Pass& pass) override {
    if (input().takes_gradient) TransposeKernel(pass);
    pass.ForEachPiece(parts_ * input_slices_.count(), [&](const Piece& piece) {
      const Range slice = input_slices_[piece.index % input_slices_.count()];
      for (const Sweep& sweep : sweeps_)
        RunSweep(pass, piece, sweep, piece.index / input_slices_.count(), slice);
    });
    if (learns()) AddKernelGradient(pass);
  }

  const Variable* kernel() const override { return &kernel_; }
  bool BackwardReads(int) const override { return learns(); }
  int64_t Multiplications() const override { return output().rows() * kernel_.size(); }

  ScratchSizes Scratch() const override {
    ScratchSizes sizes = {tiling_.most_tile_rows() * PaddedStride(depth()), tiling_.most_tile_rows() * out_};
    for (const Sweep& sweep : sweeps_) {
      const int64_t rows = sweep.tiling.most_tile_rows();
      sizes = Larger(sizes, {rows * PaddedStride(std::ssize(sweep.input.taps) * in_),
                             rows * PaddedStride(sweep.columns(out_))});
    }
    return sizes;
  }

 private:
  // A backward walk over positions that takes both gradients from each tile. One of its gathers has a single
  // tap. Its share of the kernel is a matrix [input taps * in, output taps * out].
  struct Sweep {
    Gather input;
    Gather output;
    Tiling tiling;
    int64_t offset = 0;  // Of its share, in a copy of the kernel.
    int64_t transposed_offset = 0;

    int64_t columns(int64_t out) const { return std::ssize(output.taps) * out; }
  };

  int64_t WantedPieces() const {
    return std::clamp<int64_t>(Multiplications() / kLeastMultiplications, 1, tuning().wanted_pieces());
  }

  void PlanBackward(const Window& window) {
    if (!input().takes_gradient && in_ < kThinChannels) {
      sweeps_.push_back({forward_, Gather::Identity(forward_.grid)});
    } else {
      for (const Phase& phase : BackwardPhases(window, forward_.image))
        sweeps_.push_back({phase.input, phase.output});
      gradient_leads_ = output().epilogue.makes_zeros() && !output().epilogue.needs_moments();
    }
    // Slices of the input's channels give pieces at no cost in copies, but each gathers the gradient again.
    const int64_t pieces = tuning().pieces;
    const int64_t slices = Slicing(in_, pieces, tuning().min_slice).count();
    const int64_t least_parts = DivideUp(WantedPieces(), slices);
    const int64_t max_parts =
        std::clamp(pieces * kPartialFloatsPerPiece / kernel_.size(), least_parts, pieces);
    int64_t offset = 0;
    for (Sweep& sweep : sweeps_) {
      const int64_t rows = std::ssize(sweep.input.taps) * in_;
      sweep.tiling = Tiling(input()->shape()[0] * sweep.input.positions_per_image(),
                            rows + sweep.columns(out_), max_parts, tuning());
      sweep.tiling.SpreadOver(least_parts);
      sweep.offset = offset;
      offset += (gradient_leads_ ? PaddedStride(in_) : rows) * sweep.columns(out_);
      sweep.transposed_offset = transposed_size_;
      if (input().takes_gradient)
        transposed_size_ += PackedMatrix::Size({sweep.columns(out_), in_}, tuning().precision);
      parts_ = std::max(parts_, sweep.tiling.parts());
    }
    input_slices_ = Slicing(in_, std::max(tuning().wanted_pieces() / parts_, int64_t{1}), tuning().min_slice);
    copy_size_ = RoundUp(offset, kLineFloats);
    workspace.size = transposed_size_ + (learns() ? parts_ * copy_size_ : 0);
  }

  int64_t depth() const { return std::ssize(forward_.taps) * in_; }
  Elements Kernel(const Pass& pass) const { return {kernel_.In(pass.weights).data(), out_}; }

  // The workspace holds the transposed kernel, and then each part's gradient.
  PackedMatrix Transposed(const Pass& pass, const Sweep& sweep) const {
    return {pass.arena + workspace.offset + sweep.transposed_offset, sweep.columns(out_), tuning().precision};
  }
  Rows<float> Partial(const Pass& pass, const Sweep& sweep, int64_t part) const {
    return {pass.arena + workspace.offset + transposed_size_ + part * copy_size_ + sweep.offset,
            gradient_leads_ ? PaddedStride(in_) : sweep.columns(out_)};
  }

  // Shares out work on the kernel among as many pieces as its size is worth.
  template <typename Visit>
  void ForEachShare(const Pass& pass, int64_t count, const Visit& visit, int64_t copies = 1) const {
    const int64_t pieces =
        std::min({int64_t{tuning().pieces}, count, DivideUp(copies * kernel_.size(), tuning().tile_floats)});
    pass.ForEachPiece(pieces, [&](const Piece& piece) { visit(EvenPart(count, pieces, piece.index)); });
  }

  // Calls visit(an input, its channels in a slice of them all, the slice's column where those begin).
  template <typename Visit>
  void ForEachInput(Range slice, const Visit& visit) const {
    int64_t first = 0;
    for (const Operand& part : inputs()) {
      const Range channels = {std::max<int64_t>(slice.begin - first, 0),
                              std::min(slice.end - first, part->channels())};
      if (channels.size() > 0) visit(part, channels, first + channels.begin - slice.begin);
      first += part->channels();
    }
  }

  void ExpectInputs(Lookahead& lookahead, Run run, Range slice) const {
    ForEachInput(slice, [&](const Operand& part, Range channels, int64_t) {
      part->ExpectValues(lookahead, run, channels);
    });
  }

  Rows<const float> InputTile(const Piece& piece, const Gather& gather, Range rows, Range slice) const {
    const Rows<float> tile = piece.worker.Tile(0, {rows.size(), std::ssize(gather.taps) * slice.size()});
    return GatherTile(gather, rows, slice.size(), tile, [&](Run run, Rows<float> to) {
      ForEachInput(slice, [&](const Operand& part, Range channels, int64_t column) {
        part->Read(run, channels, to.From(0, column));
      });
    });
  }

  Rows<const float> GradientTile(const Piece& piece, const Sweep& sweep, Range rows) const {
    return GatherTile(sweep.output, rows, out_, piece.worker.Tile(1, {rows.size(), sweep.columns(out_)}),
                      [&](Run run, Rows<float> to) { output().ReadGradient(run, {0, out_}, to); });
  }

  void TransposeKernel(const Pass& pass) const {
    ForEachShare(pass, DivideUp(in_, PanelWidth()), [&](Range panels) {
      const Range inputs = {panels.begin * PanelWidth(), std::min(panels.end * PanelWidth(), in_)};
      for (const Sweep& sweep : sweeps_) {
        for (int64_t tap = 0; tap < std::ssize(sweep.output.taps); ++tap) {
          const Elements weights = Kernel(pass).From(sweep.output.taps[tap].index * in_ + inputs.begin);
          Transposed(pass, sweep).Set({tap * out_, (tap + 1) * out_}, inputs, weights.Transposed());
        }
      }
    });
  }

  void RunSweep(const Pass& pass, const Piece& piece, const Sweep& sweep, int64_t part, Range slice) const {
    // Calls visit(an input, pixels, channels, the row and the column of the tile).
    const auto for_each_deposit = [&](Range rows, const auto& visit) {
      ForEachInput(slice, [&](const Operand& operand, Range channels, int64_t column) {
        sweep.input.ForEachRun(
            rows, [&](int64_t row, int, Run run) { visit(operand, run, channels, row, column); },
            [](int64_t, int, int64_t) {});
      });
    };
    const int64_t columns = sweep.columns(out_);
    const int64_t kernel_rows = std::ssize(sweep.input.taps) * slice.size();
    const Rows<float> partial = Partial(pass, sweep, part);
    bool started = false;
    sweep.tiling.ForEachTileAndNext(part, [&](Range rows, Range next) {
      if (columns == 0) {
        if (!input().takes_gradient) return;
        return for_each_deposit(rows, [](const Operand& operand, Run run, Range channels, int64_t, int64_t) {
          operand->DepositZeros(run, channels, operand.adds);
        });
      }
      const Rows<const float> gradient = GradientTile(piece, sweep, rows);
      Lookahead lookahead(learns() && input().takes_gradient ? 2 : 1);
      ForEachInput(slice, [&](const Operand& operand, Range channels, int64_t) {
        if (operand.takes_gradient) operand->ExpectDeposit(lookahead, sweep.input.Span(rows), channels);
      });
      output().ExpectGradient(lookahead, sweep.output.Span(next));
      if (learns()) {
        ExpectInputs(lookahead, sweep.input.Span(next), slice);
        const Rows<const float> values = InputTile(piece, sweep.input, rows, slice);
        const bool add = std::exchange(started, true);
        Multiply(gradient_leads_
                     ? Product{columns, kernel_rows, rows.size(), Elements::Of(gradient).Transposed(),
                               PanelsOf(values), partial.From(0, slice.begin), add, true}
                     : Product{kernel_rows, columns, rows.size(), Elements::Of(values).Transposed(),
                               PanelsOf(gradient), partial.From(slice.begin), add, true},
                 lookahead, tuning().precision);
      }
      if (!input().takes_gradient) return;
      const Rows<float> result = piece.worker.Tile(0, {rows.size(), slice.size()});
      Multiply({rows.size(), slice.size(), columns, Elements::Of(gradient),
                Transposed(pass, sweep).From(slice.begin), result, false, !output().epilogue.needs_moments()},
               lookahead, tuning().precision);
      for_each_deposit(rows,
                       [&](const Operand& operand, Run run, Range channels, int64_t row, int64_t column) {
                         operand.Deposit(piece, run, channels, result.From(row, column));
                       });
    });
  }

  void AddTransposed(const Pass& pass, const Sweep& sweep, int64_t tap, Range rows,
                     Rows<float> target) const {
    for (int64_t first = 0; first < out_; first += kLineFloats) {
      const Extent strip = {std::min(kLineFloats, out_ - first), rows.size()};
      const auto of = [&](int64_t part) {
        return Partial(pass, sweep, part).From(tap * out_ + first, rows.begin);
      };
      const Rows<float> sum = of(0);
      for (int64_t part = 1; part < sweep.tiling.parts(); ++part) ScaleInto(strip, of(part), 1, true, sum);
      for (int64_t row = 0; row < rows.size(); ++row) {
        for (int64_t column = 0; column < strip.rows; ++column)
          target[row][first + column] += sum[column][row];
      }
    }
  }

  void AddKernelGradient(const Pass& pass) const {
    const Rows<float> gradient = {kernel_.In(pass.gradients).data(), out_};
    const auto add = [&](Range rows) {
      for (const Sweep& sweep : sweeps_) {
        for (int i = 0; i < std::ssize(sweep.input.taps); ++i) {
          for (int o = 0; o < std::ssize(sweep.output.taps); ++o) {
            const int tap = sweep.input.taps[i].index + sweep.output.taps[o].index;
            const Rows<float> target = gradient.From(tap * in_ + rows.begin);
            if (gradient_leads_) {
              AddTransposed(pass, sweep, o, rows, target);
              continue;
            }
            for (int64_t part = 0; part < sweep.tiling.parts(); ++part) {
              ScaleInto({rows.size(), out_}, Partial(pass, sweep, part).From(i * in_ + rows.begin, o * out_),
                        1, true, target);
            }
          }
        }
      }
    };
    ForEachShare(pass, in_, add, parts_);
  }

  const Variable& kernel_;
  int64_t in_;
  int64_t out_;
  Gather forward_;
  Tiling tiling_;
  Slicing output_slices_;

  std::vector<Sweep> sweeps_;
  // The output's gradient is the left side of the kernel's, which is then made transposed.
  bool gradient_leads_ = false;
  int64_t parts_ = 1;
  Slicing input_slices_;
  int64_t transposed_size_ = 0;
  int64_t copy_size_ = 0;
};

}  // namespace

std::unique_ptr<Step> MakeStep(const op::Conv& op, StepParts parts) {
  if (const std::optional<Size> tile = WinogradTile(op.window, parts))
    return MakeWinogradConv(op, *tile, std::move(parts));
  return std::make_unique<Conv>(op, std::move(parts));
}

}  // namespace boxwright::cpu
