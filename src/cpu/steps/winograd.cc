// Winograd's convolution. Tiles of pixels and the kernel are each transformed to a few points, at which the
// convolution is one matrix product; a 3x3 window then takes a quarter of the multiplications.
//
// The input's gradient is the same convolution of the output's gradient, with the kernel turned round, and
// the kernel's gradient is that sum read another way. So nothing is scattered, and each pixel has one writer.

#include "cpu/steps/winograd.h"

#include <algorithm>

#include "cpu/steps/tile_grid.h"
#include "cpu/steps/toom_cook.h"
#include "graph/shapes.h"

namespace boxwright::cpu {
namespace {

// More points along a side lose too many digits.
constexpr int kMostPointsInTwoWays = 6;
constexpr int kMostPointsInOneWay = 8;
// What it costs to transform and move one value at one point, in multiplications.
constexpr int64_t kCostInTwoWays = 64;
constexpr int64_t kCostInOneWay = 40;

int64_t Cost(int64_t points, int64_t tiles, int64_t in, int64_t out, bool two_ways) {
  const int64_t moving = two_ways ? kCostInTwoWays : kCostInOneWay;
  return points * (tiles * (in * out + moving * (in + out)) + moving * in * out);
}

// Multiplies a grid of long rows by one matrix down it, and by another across.
struct Transform {
  SmallMatrix down;
  SmallMatrix across;

  Transform Transposed() const { return {down.Transposed(), across.Transposed()}; }
  Size from() const { return {down.columns, across.columns}; }
  Size to() const { return {down.rows, across.rows}; }

  // The rows of `in` and `out` are the cells of their grids, line by line.
  void Apply(Worker& worker, int64_t length, Rows<const float> in, Rows<float> out, bool add = false) const {
    const auto mix = [&](const SmallMatrix& matrix, Rows<const float> rows, Rows<float> result, bool adds) {
      Multiply({matrix.rows, length, matrix.columns, matrix.elements(), PanelsOf(rows), result, adds});
    };
    if (down.values.size() == 1) return mix(across, in, out, add);
    if (across.values.size() == 1) return mix(down, in, out, add);
    const int64_t width = across.columns;
    const Rows<float> middle = worker.Tile(1, {down.rows * width, length});
    for (int64_t x = 0; x < width; ++x)
      mix(down, {in[x], width * in.stride}, {middle[x], width * middle.stride}, false);
    for (int64_t y = 0; y < down.rows; ++y)
      mix(across, middle.From(y * width), out.From(y * across.rows), add);
  }
};

// A matrix for each point.
struct Planes {
  int64_t offset = 0;
  int64_t row_stride = 0;
  int64_t plane_stride = 0;

  Rows<float> Plane(float* base, int64_t point) const {
    return {base + offset + point * plane_stride, row_stride};
  }
  // The same place in each plane.
  Rows<float> Through(float* base, int64_t place) const { return {base + offset + place, plane_stride}; }
};

class WinogradConv final : public Step {
 public:
  WinogradConv(const op::Conv& op, Size tile, StepParts parts)
      : Step(std::move(parts)),
        kernel_(variable(op.kernel)),
        in_(input()->channels()),
        out_(output().channels()) {
    const Window& window = op.window;
    const ToomCook down(tile.height, window.size.height);
    const ToomCook across(tile.width, window.size.width);
    of_patch_ = {down.of_inputs, across.of_inputs};
    of_tile_ = {down.of_outputs, across.of_outputs};
    to_tile_ = of_tile_.Transposed();
    points_ = Pixels(of_patch_.to());

    const Size input_size = SizeOf(input()->shape());
    const Size output_size = SizeOf(output().shape());
    const Size before = window.Before(input_size);
    forward_.emplace(Plan(window, {input_size, of_patch_.from(), before}, in_, {output_size, tile}, out_));
    forward_->of_kernel = {down.of_taps, across.of_taps};
    forward_workspace.size = forward_->size;
    if (!runs_backward()) return;

    const Size after = {window.Reach().height - 1 - before.height, window.Reach().width - 1 - before.width};
    backward_.emplace(Plan(window, {output_size, of_patch_.from(), after}, out_, {input_size, tile}, in_));
    backward_->of_kernel = {down.of_taps.WithColumnsReversed(), across.of_taps.WithColumnsReversed()};
    workspace.size = backward_->size;
    // Its rows are not padded, so a vector may reach past the last.
    if (learns()) kernel_gradient_ = Reserve(workspace.size, out_, in_ * out_ + kLineFloats);
  }

  void Forward(const Pass& pass) override {
    const Sweep& sweep = *forward_;
    float* base = pass.arena + forward_workspace.offset;
    TransformKernel(pass, sweep, base, false);
    for (int64_t chunk = 0; chunk < sweep.chunks; ++chunk) {
      const Range tiles = EvenPart(sweep.tiles, sweep.chunks, chunk);
      Load(pass, sweep, sweep.source, of_patch_, base, tiles,
           [&](Run run, Rows<float> to) { input()->Read(run, {0, in_}, to); });
      MultiplyPoints(pass, sweep, base, tiles.size());
      Store(pass, sweep, base, tiles, [&](const Piece& piece, Run run, Rows<const float> from) {
        output().Write(piece, run, {0, out_}, from);
      });
    }
  }

  void Backward(const Pass& pass) override {
    const Sweep& sweep = *backward_;
    float* base = pass.arena + workspace.offset;
    if (input().takes_gradient) TransformKernel(pass, sweep, base, true);
    for (int64_t chunk = 0; chunk < sweep.chunks; ++chunk) {
      const Range tiles = EvenPart(sweep.tiles, sweep.chunks, chunk);
      Load(pass, sweep, sweep.source, of_patch_, base, tiles,
           [&](Run run, Rows<float> to) { output().ReadGradient(run, {0, out_}, to); });
      if (learns()) {
        Load(pass, sweep, sweep.target, of_tile_, base, tiles,
             [&](Run run, Rows<float> to) { input()->Read(run, {0, in_}, to); });
        ForEachPoint(pass, in_, [&](int64_t point, Range rows) {
          const Elements values = Elements::Of(sweep.target.planes.Plane(base, point)).Transposed();
          Multiply({rows.size(), out_, tiles.size(), values.From(rows.begin),
                    PanelsOf(sweep.source.planes.Plane(base, point)),
                    kernel_gradient_.Plane(base, point).From(rows.begin), chunk > 0});
        });
      }
      if (!input().takes_gradient) continue;
      MultiplyPoints(pass, sweep, base, tiles.size());
      Store(pass, sweep, base, tiles, [&](const Piece& piece, Run run, Rows<const float> from) {
        input().Deposit(piece, run, {0, in_}, from);
      });
    }
    if (learns()) AddKernelGradient(pass, base);
  }

  const Variable* kernel() const override { return &kernel_; }
  bool BackwardReads(int) const override { return learns(); }
  int64_t Multiplications() const override {
    return Cost(points_, forward_->tiles, in_, out_, of_patch_.down.rows > 1 && of_patch_.across.rows > 1);
  }

  // A group of ForEachGroup at every point.
  ScratchSizes Scratch() const override {
    const int64_t group = std::max({tuning().tile_floats / (2 * points_), kLineFloats * PanelWidth(),
                                    PaddedStride(std::max(in_, out_))});
    return {points_ * PaddedStride(group), points_ * PaddedStride(group)};
  }

 private:
  struct Side {
    TileGrid::Patch patch;
    int64_t channels = 0;
    Planes planes;  // A row for each tile of a chunk.
  };

  // A convolution from the source's patches to the target's tiles, a chunk of tiles at a time.
  struct Sweep {
    TileGrid grid;
    int64_t tiles = 0;
    int64_t chunks = 0;
    Side source;
    Side target;
    Transform of_kernel;
    Planes kernel;     // Packed.
    int64_t size = 0;  // Of its workspace.
  };

  Planes Reserve(int64_t& size, int64_t row_stride, int64_t floats) const {
    const Planes planes = {size, row_stride, PaddedStride(floats)};
    size += points_ * planes.plane_stride;
    return planes;
  }

  Sweep Plan(const Window& window, const TileGrid::Patch& source, int64_t source_channels,
             const TileGrid::Patch& target, int64_t target_channels) const {
    Sweep sweep = {TileGrid(target.image, target.size, window.dilation)};
    sweep.tiles = output().shape()[0] * sweep.grid.per_image();
    sweep.chunks = DivideUp(sweep.tiles, tuning().winograd_tiles);
    const auto side = [&](const TileGrid::Patch& patch, int64_t channels) {
      const int64_t stride = PaddedStride(channels);
      return Side{patch, channels, Reserve(sweep.size, stride, DivideUp(sweep.tiles, sweep.chunks) * stride)};
    };
    sweep.source = side(source, source_channels);
    sweep.target = side(target, target_channels);
    sweep.kernel = Reserve(sweep.size, 0, PackedMatrix::Size({source_channels, target_channels}));
    return sweep;
  }

  // Calls visit(piece, some of `count` things) in parallel, with as many as fit the cache at every point.
  template <typename Visit>
  void ForEachGroup(const Pass& pass, int64_t count, int64_t floats_each, const Visit& visit) const {
    const Tiling tiling = Tiling::OfAnyHeight(count, 2 * points_ * floats_each, tuning());
    pass.ForEachPiece(tiling.parts(), [&](const Piece& piece) {
      tiling.ForEachTile(piece.index, [&](Range group) { visit(piece, group); });
    });
  }

  // Calls visit(point, some of its rows) in parallel.
  template <typename Visit>
  void ForEachPoint(const Pass& pass, int64_t rows, const Visit& visit) const {
    const int64_t parts = std::min(DivideUp(tuning().pieces / 2, points_), rows);
    pass.ForEachPiece(points_ * parts, [&](const Piece& piece) {
      visit(piece.index / parts, EvenPart(rows, parts, piece.index % parts));
    });
  }

  void TransformKernel(const Pass& pass, const Sweep& sweep, float* base, bool transposed) const {
    const int64_t width = PanelWidth();
    const int64_t depth = sweep.source.channels;
    const int64_t taps = Pixels(sweep.of_kernel.from());
    const int64_t panels = DivideUp(sweep.target.channels, width);
    const int64_t layers = DivideUp(depth, kLineFloats);
    ForEachGroup(pass, panels * layers, kLineFloats * width, [&](const Piece& piece, Range squares) {
      const Rows<float> packed = piece.worker.Tile(0, {taps, squares.size() * kLineFloats * width});
      int64_t length = 0;
      for (int64_t square = squares.begin; square < squares.end; ++square) {
        const int64_t row = square % layers * kLineFloats;
        const int64_t column = square / layers * width;
        const int64_t rows = std::min(kLineFloats, depth - row);
        for (int64_t tap = 0; tap < taps; ++tap) {
          const Elements stored = Elements::Of({&kernel_.In(pass.weights)[tap * in_ * out_], out_});
          const Elements weights = transposed ? stored.Transposed() : stored;
          PackedMatrix(packed[tap] + length, rows)
              .Set({0, rows}, {0, std::min(width, sweep.target.channels - column)},
                   weights.From(row, column));
        }
        length += rows * width;
      }
      const int64_t place = (squares.begin / layers * depth + squares.begin % layers * kLineFloats) * width;
      sweep.of_kernel.Apply(piece.worker, length, packed, sweep.kernel.Through(base, place));
    });
  }

  template <typename Read>
  void Load(const Pass& pass, const Sweep& sweep, const Side& side, const Transform& transform, float* base,
            Range tiles, const Read& read) const {
    const int64_t stride = side.planes.row_stride;
    const int64_t width = side.patch.size.width;
    ForEachGroup(pass, tiles.size(), stride, [&](const Piece& piece, Range group) {
      const Rows<float> cells = piece.worker.Tile(0, {Pixels(side.patch.size), group.size() * stride});
      for (int64_t i = 0; i < group.size(); ++i) {
        sweep.grid.ForEachLine(tiles.begin + group.begin + i, side.patch,
                               [&](int64_t y, Range inside, Run run) {
                                 const Rows<float> line = cells.From(y * width, i * stride);
                                 for (int64_t x = 0; x < width; ++x) {
                                   if (x < inside.begin || x >= inside.end)
                                     std::fill_n(line[x], side.channels, 0.F);
                                 }
                                 if (run.count > 0) read(run, line.From(inside.begin));
                               });
      }
      transform.Apply(piece.worker, group.size() * stride, cells,
                      side.planes.Through(base, group.begin * stride));
    });
  }

  void MultiplyPoints(const Pass& pass, const Sweep& sweep, float* base, int64_t tiles) const {
    const int64_t depth = sweep.source.channels;
    ForEachPoint(pass, tiles, [&](int64_t point, Range rows) {
      Multiply({rows.size(), sweep.target.channels, depth,
                Elements::Of(sweep.source.planes.Plane(base, point)).From(rows.begin),
                PackedMatrix(sweep.kernel.Plane(base, point).data, depth).From(0),
                sweep.target.planes.Plane(base, point).From(rows.begin)});
    });
  }

  template <typename Write>
  void Store(const Pass& pass, const Sweep& sweep, float* base, Range tiles, const Write& write) const {
    const Side& side = sweep.target;
    const int64_t stride = side.planes.row_stride;
    ForEachGroup(pass, tiles.size(), stride, [&](const Piece& piece, Range group) {
      const Rows<float> cells = piece.worker.Tile(0, {Pixels(side.patch.size), group.size() * stride});
      to_tile_.Apply(piece.worker, group.size() * stride, side.planes.Through(base, group.begin * stride),
                     cells);
      for (int64_t i = 0; i < group.size(); ++i) {
        sweep.grid.ForEachLine(tiles.begin + group.begin + i, side.patch, [&](int64_t y, Range, Run run) {
          if (run.count > 0) write(piece, run, cells.From(y * side.patch.size.width, i * stride));
        });
      }
    });
  }

  void AddKernelGradient(const Pass& pass, float* base) const {
    const Transform to_kernel = backward_->of_kernel.Transposed();
    const Rows<float> taps = {kernel_.In(pass.gradients).data(), in_ * out_};
    ForEachGroup(pass, in_, out_, [&](const Piece& piece, Range rows) {
      to_kernel.Apply(piece.worker, rows.size() * out_, kernel_gradient_.Through(base, rows.begin * out_),
                      taps.From(0, rows.begin * out_), true);
    });
  }

  const Variable& kernel_;
  int64_t in_;
  int64_t out_;
  int64_t points_ = 0;
  Transform of_patch_, of_tile_, to_tile_;
  std::optional<Sweep> forward_, backward_;
  Planes kernel_gradient_;
};

}  // namespace

std::optional<Size> WinogradTile(const Window& window, const StepParts& parts) {
  // Its transforms would magnify the rounding of bf16.
  if (window.stride != 1 || window.taps() == 1 || parts.tuning.precision != Precision::kF32)
    return std::nullopt;
  const Size size = SizeOf(parts.output.shape());
  const int64_t in = parts.inputs[0]->channels();
  const int64_t out = parts.output.channels();
  const bool two_ways = window.size.height > 1 && window.size.width > 1;
  const auto longest = [&](int taps) {
    return taps == 1 ? 1 : (two_ways ? kMostPointsInTwoWays : kMostPointsInOneWay) + 1 - taps;
  };
  std::optional<Size> best;
  double least =
      parts.tuning.direct_cost * static_cast<double>(parts.output.rows() * window.taps() * in * out);
  for (int height = 1; height <= longest(window.size.height); ++height) {
    for (int width = 1; width <= longest(window.size.width); ++width) {
      const int64_t points = Pixels({height + window.size.height - 1, width + window.size.width - 1});
      const int64_t tiles =
          parts.output.shape()[0] * TileGrid(size, {height, width}, window.dilation).per_image();
      const auto cost = static_cast<double>(Cost(points, tiles, in, out, two_ways));
      if (cost >= least) continue;
      least = cost;
      best = {height, width};
    }
  }
  return best;
}

std::unique_ptr<Step> MakeWinogradConv(const op::Conv& op, Size tile, StepParts parts) {
  return std::make_unique<WinogradConv>(op, tile, std::move(parts));
}

}  // namespace boxwright::cpu
