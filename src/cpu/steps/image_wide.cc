// Steps between an image and one number for each of its channels.

#include <algorithm>

#include "cpu/steps/steps.h"

namespace boxwright::cpu {
namespace {

// Cuts each image of its first input into bands, so that a small batch still has work for every thread.
class ImageWideStep : public Step {
 public:
  explicit ImageWideStep(StepParts parts)
      : Step(std::move(parts)),
        images_(input()->shape()[0]),
        pixels_(input()->rows() / images_),
        tile_rows_(std::clamp<int64_t>(tuning().tile_floats / (4 * channels()), 1, pixels_)),
        bands_(std::min(DivideUp(tuning().wanted_pieces(), images_), pixels_ / tile_rows_)) {}

  // Room for a tile and one more row.
  ScratchSizes Scratch() const final { return {(tile_rows_ + 1) * channels(), tile_rows_ * channels()}; }

 protected:
  struct Tile {
    const Piece& piece;
    int64_t image;
    Range rows;
    Extent extent;
    Rows<float> room;
    Rows<float> of_image;  // Room for one row, which stands for them all.
    Rows<float> sums;      // Of its band.
  };

  int64_t channels() const { return output().channels(); }
  float PixelShare() const { return 1 / static_cast<float>(pixels_); }
  int64_t SumsSize() const { return images_ * bands_ * channels(); }

  // `sums` is null, or of SumsSize().
  template <typename Visit>
  void ForEachBandTile(const Pass& pass, float* sums, const Visit& visit) const {
    ForEachOf(pass, images_ * bands_, [&](const Piece& piece, int64_t band) {
      const int64_t image = band / bands_;
      const Range pixels = EvenPart(pixels_, bands_, band % bands_);
      const Rows<float> room = piece.worker.Scratch(0, {tile_rows_ + 1, channels()});
      const Rows<float> own = {sums == nullptr ? nullptr : sums + band * channels(), 0};
      if (sums != nullptr) std::fill_n(own.data, channels(), 0.F);
      for (int64_t first = pixels.begin; first < pixels.end; first += tile_rows_) {
        const Range rows = {image * pixels_ + first,
                            image * pixels_ + std::min(first + tile_rows_, pixels.end)};
        visit(Tile{piece, image, rows, {rows.size(), channels()}, room, {room[tile_rows_], 0}, own});
      }
    });
  }

  // Calls visit(piece, an image's row, the sum of its bands' sums).
  template <typename Visit>
  void ForEachTotal(const Pass& pass, float* sums, const Visit& visit) const {
    ForEachOf(pass, images_, [&](const Piece& piece, int64_t image) {
      const Rows<float> total = {sums + image * bands_ * channels(), 0};
      ScaleInto({bands_ - 1, channels()}, {total.data + channels(), channels()}, 1, true, total);
      visit(piece, Run(image, 1), total);
    });
  }

 private:
  template <typename Visit>
  void ForEachOf(const Pass& pass, int64_t count, const Visit& visit) const {
    const int64_t pieces = std::min<int64_t>(tuning().pieces, count);
    pass.ForEachPiece(pieces, [&](const Piece& piece) {
      const Range own = EvenPart(count, pieces, piece.index);
      for (int64_t index = own.begin; index < own.end; ++index) visit(piece, index);
    });
  }

  int64_t images_;
  int64_t pixels_;  // Of one image.
  int64_t tile_rows_;
  int64_t bands_;  // Of one image.
};

class SpatialMean final : public ImageWideStep {
 public:
  explicit SpatialMean(StepParts parts) : ImageWideStep(std::move(parts)) {
    forward_workspace.size = SumsSize();
  }

  void Forward(const Pass& pass) override {
    float* sums = pass.arena + forward_workspace.offset;
    ForEachBandTile(pass, sums, [&](const Tile& tile) {
      ScaleInto(tile.extent, input()->View(tile.rows, tile.room), PixelShare(), true, tile.sums);
    });
    ForEachTotal(pass, sums, [&](const Piece& piece, Run image, Rows<const float> mean) {
      output().Write(piece, image, {0, channels()}, mean);
    });
  }

  void Backward(const Pass& pass) override {
    ForEachBandTile(pass, nullptr, [&](const Tile& tile) {
      ScaleInto({1, channels()}, output().ViewGradient({tile.image, tile.image + 1}, tile.of_image),
                PixelShare(), false, tile.of_image);
      input().Deposit(tile.piece, tile.rows, {0, channels()}, tile.of_image);
    });
  }
};

class Gate final : public ImageWideStep {
 public:
  explicit Gate(StepParts parts) : ImageWideStep(std::move(parts)) {
    if (gates().takes_gradient) workspace.size = SumsSize();
  }

  void Forward(const Pass& pass) override {
    ForEachBandTile(pass, nullptr, [&](const Tile& tile) {
      output().Fill(tile.piece, tile.rows, {0, channels()}, [&](Rows<float> out) {
        MultiplyInto(tile.extent, input()->View(tile.rows, tile.room), GatesOf(tile), false, out);
      });
    });
  }

  void Backward(const Pass& pass) override {
    float* sums = gates().takes_gradient ? pass.arena + workspace.offset : nullptr;
    ForEachBandTile(pass, sums, [&](const Tile& tile) {
      const Rows<const float> gradient =
          output().ViewGradient(tile.rows, tile.piece.worker.Scratch(1, tile.extent));
      if (sums != nullptr)
        MultiplyInto(tile.extent, input()->View(tile.rows, tile.room), gradient, true, tile.sums);
      if (!input().takes_gradient) return;
      MultiplyInto(tile.extent, gradient, GatesOf(tile), false, tile.room);
      input().Deposit(tile.piece, tile.rows, {0, channels()}, tile.room);
    });
    if (sums == nullptr) return;
    ForEachTotal(pass, sums, [&](const Piece& piece, Run image, Rows<const float> gradient) {
      gates().Deposit(piece, image, {0, channels()}, gradient);
    });
  }

  bool BackwardReads(int index) const override { return input(1 - index).takes_gradient; }

 private:
  const Operand& gates() const { return input(1); }
  Rows<const float> GatesOf(const Tile& tile) const {
    gates()->Read(Run(tile.image, 1), {0, channels()}, tile.of_image);
    return tile.of_image;
  }
};

}  // namespace

std::unique_ptr<Step> MakeStep(const op::SpatialMean&, StepParts parts) {
  return std::make_unique<SpatialMean>(std::move(parts));
}

std::unique_ptr<Step> MakeStep(const op::Gate&, StepParts parts) {
  return std::make_unique<Gate>(std::move(parts));
}

}  // namespace boxwright::cpu
