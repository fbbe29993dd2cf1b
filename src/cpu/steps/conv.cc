#include "cpu/steps/conv.h"

#include <algorithm>
#include <utility>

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

}  // namespace

Conv::Conv(const op::Conv& op, size_t inputs, StepParts parts)
    : Step(std::move(parts)),
      kernel_(variable(op.kernel)),
      source_(std::span(this->inputs()).first(inputs)),
      out_(output().channels()),
      in_(kernel_.size() / op.window.taps() / out_),
      forward_(ForwardGather(op.window, SizeOf(input()->shape()))),
      tiling_(output().rows(), depth() + out_, tuning().pieces, tuning()),
      output_slices_(out_, tuning().wanted_pieces() / tiling_.parts(), tuning().min_slice) {
  tiling_.SpreadOver(WantedPieces() / output_slices_.count());
  forward_workspace.size = PackedMatrix::Size({depth(), out_}, tuning().precision);
  if (runs_backward()) PlanBackward(op.window);
}

int64_t Conv::WantedPieces() const {
  return std::clamp<int64_t>(Multiplications() / kLeastMultiplications, 1, tuning().wanted_pieces());
}

void Conv::PlanBackward(const Window& window) {
  if (!source_.take_gradient() && in_ < kThinChannels && window.taps() > 1) {
    sweeps_.push_back({forward_, Gather::Identity(forward_.grid)});
  } else {
    for (const Phase& phase : BackwardPhases(window, forward_.image))
      sweeps_.push_back({phase.input, phase.output});
  }
  // Slices of the input's channels give pieces at no cost in copies, but each gathers the gradient again.
  const int64_t pieces = tuning().pieces;
  const int64_t least_parts = DivideUp(WantedPieces(), Slicing(in_, pieces, tuning().min_slice).count());
  const int64_t max_parts = std::clamp(pieces * kPartialFloatsPerPiece / kernel_.size(), least_parts, pieces);
  for (Sweep& sweep : sweeps_) {
    sweep.share = {std::ssize(sweep.input.taps) * in_, std::ssize(sweep.output.taps) * out_};
    sweep.tiling = Tiling(input()->shape()[0] * sweep.input.positions_per_image(),
                          sweep.share.rows + sweep.share.channels, max_parts, tuning());
    sweep.tiling.SpreadOver(least_parts);
    parts_ = std::max(parts_, sweep.tiling.parts());
    sweep.transposed_offset = workspace.size;
    if (source_.take_gradient())
      workspace.size += PackedMatrix::Size({sweep.share.channels, in_}, tuning().precision);
    sweep.partial_offset = workspace.size;
    if (learns()) workspace.size += PartialGradients::Size(sweep.share, sweep.tiling.parts());
  }
  input_slices_ = Slicing(in_, tuning().wanted_pieces() / parts_, tuning().min_slice);
}

ScratchSizes Conv::Scratch() const {
  ScratchSizes sizes = {tiling_.most_tile_rows() * PaddedStride(depth()), tiling_.most_tile_rows() * out_};
  for (const Sweep& sweep : sweeps_) {
    const int64_t rows = sweep.tiling.most_tile_rows();
    sizes = Larger(sizes, {rows * PaddedStride(sweep.share.rows), rows * PaddedStride(sweep.share.channels)});
  }
  return sizes;
}

void Conv::ForEachShare(const Pass& pass, int64_t count, const std::function<void(Range)>& visit,
                        int64_t copies) const {
  const int64_t worthwhile = DivideUp(4 * copies * kernel_.size(), tuning().tile_floats);
  const int64_t pieces = std::min({tuning().wanted_pieces(), count, worthwhile});
  pass.ForEachPiece(pieces, [&](const Piece& piece) { visit(EvenPart(count, pieces, piece.index)); });
}

Rows<const float> Conv::InputTile(const Piece& piece, const Gather& gather, Range rows, Range slice) const {
  const Rows<float> tile = piece.worker.Tile(0, {rows.size(), std::ssize(gather.taps) * slice.size()});
  return GatherTile(gather, rows, slice.size(), tile,
                    [&](Run run, Rows<float> to) { source_.Read(run, slice, to); });
}

void Conv::ForwardWith(const Pass& pass, Rows<const float> weights) {
  const PackedMatrix packed(pass.arena + forward_workspace.offset, depth(), tuning().precision);
  if (!pass.has_prepared_weights) {
    ForEachShare(pass, DivideUp(depth(), 2), [&](Range pairs) {
      const Range rows = {2 * pairs.begin, std::min(2 * pairs.end, depth())};
      packed.Set(rows, {0, out_}, Elements::Of(weights).From(rows.begin));
    });
  }
  const bool in_place = forward_.IsIdentity() && input()->channels() == in_ && input()->IsReadInPlace();
  pass.ForEachPiece(tiling_.parts() * output_slices_.count(), [&](const Piece& piece) {
    const Range slice = output_slices_[piece.index % output_slices_.count()];
    tiling_.ForEachTileAndNext(piece.index / output_slices_.count(), [&](Range rows, Range next) {
      Lookahead lookahead;
      source_.ExpectValues(lookahead, forward_.Span(next), {0, in_});
      output().ExpectValues(lookahead, next, slice);
      output().FillAndFinish(piece, rows, slice, [&](Rows<float> out, const Affine* finish) {
        const bool add = StartTile(rows, next, slice, out, lookahead);
        const Elements values = Elements::Of(in_place ? input()->raw().From(rows.begin)
                                                      : InputTile(piece, forward_, rows, {0, in_}));
        Multiply(
            {rows.size(), slice.size(), depth(), values, packed.From(slice.begin), out, add, true, finish},
            lookahead, tuning().precision);
      });
    });
  });
}

void Conv::Backward(const Pass& pass) {
  BackwardWith(pass, StoredKernel(pass));
  if (learns()) AddKernelGradient(pass, {kernel_.In(pass.gradients).data(), out_});
}

void Conv::BackwardWith(const Pass& pass, Rows<const float> weights) {
  if (source_.take_gradient()) TransposeKernel(pass, weights);
  pass.ForEachPiece(parts_ * input_slices_.count(), [&](const Piece& piece) {
    for (const Sweep& sweep : sweeps_) RunSweep(pass, piece, sweep);
  });
}

PackedMatrix Conv::Transposed(const Pass& pass, const Sweep& sweep) const {
  return {pass.arena + workspace.offset + sweep.transposed_offset, sweep.share.channels, tuning().precision};
}

// A ReLU zeroes half of a layer's gradient, but far less of a residual sum, which has no bias or batch norm.
PartialGradients Conv::Partials(const Pass& pass, const Sweep& sweep) const {
  const Epilogue& epilogue = output().epilogue;
  const bool gradient_leads =
      epilogue.makes_zeros() && epilogue.shifts() && !epilogue.needs_moments() && in_ >= kThinChannels;
  return {pass.arena + workspace.offset + sweep.partial_offset, sweep.share, sweep.tiling.parts(),
          gradient_leads};
}

Rows<const float> Conv::GradientTile(const Piece& piece, const Sweep& sweep, Range rows) const {
  return GatherTile(sweep.output, rows, out_, piece.worker.Tile(1, {rows.size(), sweep.share.channels}),
                    [&](Run run, Rows<float> to) { output().ReadGradient(run, {0, out_}, to); });
}

void Conv::TransposeKernel(const Pass& pass, Rows<const float> weights) const {
  ForEachShare(pass, DivideUp(in_, PanelWidth()), [&](Range panels) {
    const Range channels = {panels.begin * PanelWidth(), std::min(panels.end * PanelWidth(), in_)};
    for (const Sweep& sweep : sweeps_) {
      for (int64_t tap = 0; tap < std::ssize(sweep.output.taps); ++tap) {
        const Elements of_tap =
            Elements::Of(weights).From(sweep.output.taps[tap].index * in_ + channels.begin);
        Transposed(pass, sweep).Set({tap * out_, (tap + 1) * out_}, channels, of_tap.Transposed());
      }
    }
  });
}

void Conv::RunSweep(const Pass& pass, const Piece& piece, const Sweep& sweep) const {
  const auto for_each_run = [&](Range rows, const auto& visit) {
    sweep.input.ForEachRun(rows, visit, [](int64_t, int, int64_t) {});
  };
  const int64_t part = piece.index / input_slices_.count();
  const int64_t slice_index = piece.index % input_slices_.count();
  const Range slice = input_slices_[slice_index];
  const Range kernel_rows = {slice.begin, slice.begin + std::ssize(sweep.input.taps) * slice.size()};
  const Range passed_on = EvenPart(out_, input_slices_.count(), slice_index);
  const bool deposits = source_.take_gradient();
  bool started = false;
  sweep.tiling.ForEachTileAndNext(part, [&](Range rows, Range next) {
    if (sweep.output.taps.empty()) {
      if (deposits) for_each_run(rows, [&](int64_t, int, Run run) { source_.DepositZeros(run, slice); });
      return;
    }
    const Rows<const float> gradient = GradientTile(piece, sweep, rows);
    Lookahead lookahead(learns() && deposits ? 2 : 1);
    if (deposits) source_.ExpectDeposit(lookahead, sweep.input.Span(rows), slice);
    output().ExpectGradient(lookahead, sweep.output.Span(next));
    PassOn(piece, rows, next, passed_on, gradient.From(0, passed_on.begin), lookahead);
    if (learns()) {
      source_.ExpectValues(lookahead, sweep.input.Span(next), slice);
      const Rows<const float> values = InputTile(piece, sweep.input, rows, slice);
      Multiply(Partials(pass, sweep)
                   .OfTile(part, kernel_rows, rows.size(), values, gradient, std::exchange(started, true)),
               lookahead, tuning().precision);
    }
    if (!deposits) return;
    const Rows<float> result = piece.worker.Tile(0, {rows.size(), slice.size()});
    Multiply({rows.size(), slice.size(), sweep.share.channels, Elements::Of(gradient),
              Transposed(pass, sweep).From(slice.begin), result, false, !output().epilogue.needs_moments()},
             lookahead, tuning().precision);
    for_each_run(rows,
                 [&](int64_t row, int, Run run) { source_.Deposit(piece, run, slice, result.From(row)); });
  });
}

void Conv::AddKernelGradient(const Pass& pass, Rows<float> target) const {
  const auto add = [&](Range rows) {
    for (const Sweep& sweep : sweeps_) {
      for (int i = 0; i < std::ssize(sweep.input.taps); ++i) {
        for (int o = 0; o < std::ssize(sweep.output.taps); ++o) {
          const int tap = sweep.input.taps[i].index + sweep.output.taps[o].index;
          Partials(pass, sweep)
              .AddTo({i * in_ + rows.begin, i * in_ + rows.end}, {o * out_, (o + 1) * out_},
                     target.From(tap * in_ + rows.begin));
        }
      }
    }
  };
  ForEachShare(pass, in_, add, parts_);
}

std::unique_ptr<Step> MakeStep(const op::Conv& op, StepParts parts) {
  if (const std::optional<Size> tile = WinogradTile(op.window, parts))
    return MakeWinogradConv(op, *tile, std::move(parts));
  const size_t inputs = parts.inputs.size();
  return std::make_unique<Conv>(op, inputs, std::move(parts));
}

}  // namespace boxwright::cpu
