// Steps that move pixels to other places.

#include <algorithm>

#include "cpu/steps/steps.h"
#include "graph/box_arrays.h"
#include "graph/box_ops.h"
#include "graph/shapes.h"

namespace boxwright::cpu {
namespace {

class Upsample final : public Step {
 public:
  explicit Upsample(StepParts parts)
      : Step(std::move(parts)), coarse_(SizeOf(input()->shape())), fine_(SizeOf(output().shape())) {}

  void Forward(const Pass& pass) override {
    ForEachLine(pass, [&](const Piece& piece, Range coarse, Range fine) {
      const Rows<const float> line = input()->View(coarse, Line(piece, 0));
      ForEachCopy(fine, [&](Run copy) { output().Write(piece, copy, {0, channels()}, line); });
    });
  }

  void Backward(const Pass& pass) override {
    ForEachLine(pass, [&](const Piece& piece, Range coarse, Range fine) {
      const Rows<float> sum = Line(piece, 0);
      const Rows<float> part = Line(piece, 1);
      ForEachCopy(fine, [&](Run copy) {
        output().ReadGradient(copy, {0, channels()}, part);
        ScaleInto({copy.count, channels()}, part, 1, copy.first != fine.begin, sum);
      });
      input().Deposit(piece, coarse, {0, channels()}, sum);
    });
  }

  ScratchSizes Scratch() const override { return {coarse_.width * channels(), coarse_.width * channels()}; }

 private:
  int64_t channels() const { return output().channels(); }
  Rows<float> Line(const Piece& piece, int slot) const {
    return piece.worker.Scratch(slot, {coarse_.width, channels()});
  }

  // Calls visit(piece, the pixels of a coarse line, the pixels of the one or two fine lines it becomes).
  template <typename Visit>
  void ForEachLine(const Pass& pass, const Visit& visit) const {
    const int64_t lines = input()->rows() / coarse_.width;
    const int64_t pieces = std::min<int64_t>(tuning().pieces, lines);
    pass.ForEachPiece(pieces, [&](const Piece& piece) {
      const Range range = EvenPart(lines, pieces, piece.index);
      for (int64_t line = range.begin; line < range.end; ++line) {
        const int64_t top = line / coarse_.height * fine_.height;
        const int64_t y = line % coarse_.height * 2;
        visit(piece, Range{line * coarse_.width, (line + 1) * coarse_.width},
              Range{(top + y) * fine_.width, (top + std::min<int64_t>(y + 2, fine_.height)) * fine_.width});
      }
    });
  }

  template <typename Visit>
  void ForEachCopy(Range fine, const Visit& visit) const {
    for (int64_t line = fine.begin; line < fine.end; line += fine_.width) {
      for (int x = 0; x < std::min(2, fine_.width); ++x)
        visit(Run(line + x, DivideUp(fine_.width - x, 2), 2));
    }
  }

  Size coarse_;
  Size fine_;
};

class JoinRows final : public Step {
 public:
  using Step::Step;

  void Forward(const Pass& pass) override {
    ForEachPart(pass, [&](const Piece& piece, const Operand& part, Range from, Range to) {
      output().Fill(piece, to, output().all_channels(), [&](Rows<float> out) {
        part->Read(from, part->all_channels(), {out.data, part->channels()});
      });
    });
  }

  void Backward(const Pass& pass) override {
    ForEachPart(pass, [&](const Piece& piece, const Operand& part, Range from, Range to) {
      if (!part.takes_gradient) return;
      const Rows<const float> gradient =
          output().ViewGradient(to, piece.worker.Scratch(0, {ScratchRows(), output().channels()}));
      part.Deposit(piece, from, part->all_channels(), {gradient.data, part->channels()});
    });
  }

  ScratchSizes Scratch() const override { return {ScratchRows() * output().channels(), 0}; }

 private:
  // Only under a batch norm does the gradient have to be formed.
  int64_t ScratchRows() const { return output().epilogue.normalizes() ? output().shape()[1] : 0; }

  // Calls visit(piece, an input, its rows for one image, the rows they become).
  template <typename Visit>
  void ForEachPart(const Pass& pass, const Visit& visit) const {
    const int64_t batch = output().shape()[0];
    const int64_t pieces = std::min<int64_t>(tuning().pieces, batch);
    pass.ForEachPiece(pieces, [&](const Piece& piece) {
      const Range images = EvenPart(batch, pieces, piece.index);
      int64_t row = images.begin * output().shape()[1];
      for (int64_t image = images.begin; image < images.end; ++image) {
        for (const Operand& part : std::span(inputs()).subspan(1)) {
          const Range from = EvenPart(part->rows(), batch, image);
          const int64_t count = from.size() * part->channels() / output().channels();
          visit(piece, part, from, Range{row, row + count});
          row += count;
        }
      }
    });
  }
};

class CropAndResize final : public Step {
 public:
  CropAndResize(const op::CropAndResize& op, StepParts parts)
      : Step(std::move(parts)),
        op_(op),
        size_(op.size),
        map_(SizeOf(input(0)->shape())),
        image_(SizeOf(input(2)->shape())),
        slices_(output().channels(), tuning().wanted_pieces(), 1) {}

  void Forward(const Pass& pass) override {
    const int64_t channels = output().channels();
    ForEachTile(pass, OutputExtent(), [&](const Piece& piece, Range rows) {
      output().Fill(piece, rows, {0, channels}, [&](Rows<float> tile) {
        for (int64_t row = rows.begin; row < rows.end; ++row) {
          const Rows<float> out = tile.From(row - rows.begin);
          const Rows<const float> map = input()->raw().From(row / RowsPerImage() * Pixels(map_));
          std::fill_n(out.data, channels, 0.F);
          ForEachCorner(row, [&](int64_t pixel, float weight) {
            ScaleInto({1, channels}, map.From(pixel), weight, true, out);
          });
        }
      });
    });
  }

  // Boxes overlap, so threads share out the channels.
  void Backward(const Pass& pass) override {
    pass.ForEachPiece(slices_.count(), [&](const Piece& piece) {
      const Range slice = slices_[piece.index];
      const Rows<float> map = piece.worker.Scratch(0, {Pixels(map_), slice.size()});
      const Rows<float> line = piece.worker.Scratch(1, {size_, slice.size()});
      for (int64_t image = 0; image < input()->shape()[0]; ++image) {
        std::fill_n(map.data, Pixels(map_) * slice.size(), 0.F);
        for (int64_t row = image * RowsPerImage(); row < (image + 1) * RowsPerImage(); ++row) {
          if (row % size_ == 0) output().ReadGradient(Run(row, size_), slice, line);
          ForEachCorner(row, [&](int64_t pixel, float weight) {
            ScaleInto({1, slice.size()}, line.From(row % size_), weight, true, map.From(pixel));
          });
        }
        input().Deposit(piece, Run(image * Pixels(map_), Pixels(map_)), slice, map);
      }
    });
  }

  bool BackwardReads(int index) const override { return index == 1; }
  int64_t Multiplications() const override { return 16 * ElementCount(output().shape()); }

  ScratchSizes Scratch() const override {
    int64_t widest = 0;
    for (int64_t i = 0; runs_backward() && i < slices_.count(); ++i)
      widest = std::max(widest, slices_[i].size());
    return {Pixels(map_) * widest, std::max(size_ * widest, TileFloats(OutputExtent()))};
  }

 private:
  int64_t RowsPerImage() const { return output().rows() / input()->shape()[0]; }

  template <typename Visit>
  void ForEachCorner(int64_t row, const Visit& visit) const {
    CropSampling{op_, map_, image_}.ForEachCorner(AsBoxes(input(1)->values()), row, visit);
  }

  op::CropAndResize op_;
  int64_t size_;
  Size map_;
  Size image_;
  Slicing slices_;
};

}  // namespace

std::unique_ptr<Step> MakeStep(const op::Upsample&, StepParts parts) {
  return std::make_unique<Upsample>(std::move(parts));
}

std::unique_ptr<Step> MakeStep(const op::JoinRows&, StepParts parts) {
  return std::make_unique<JoinRows>(std::move(parts));
}

std::unique_ptr<Step> MakeStep(const op::CropAndResize& op, StepParts parts) {
  return std::make_unique<CropAndResize>(op, std::move(parts));
}

}  // namespace boxwright::cpu
