#include "imaging/lazy_image.h"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "base/arithmetic.h"
#include "base/error.h"
#include "imaging/codec.h"
#include "imaging/resample.h"

namespace boxwright {
namespace {

// Edits may enlarge a picture beyond what can be decoded, since it is never held whole.
constexpr int kMaxEditedSide = kMaxImageSide * 8;
constexpr int64_t kMaxEditedPixels = kMaxImagePixels * 16;

void FillRow(const Colour& colour, int64_t count, float* rgb) {
  const auto [r, g, b] = colour;
  for (int64_t x = 0; x < count; ++x) {
    rgb[x * 3] = r;
    rgb[x * 3 + 1] = g;
    rgb[x * 3 + 2] = b;
  }
}

// Prepares the window, and reads all of it.
Colour PrepareAndAverage(RowSource& source, const Rect& window, Shrink shrink) {
  source.Prepare(window, shrink);
  source.Select(ColumnsFrom(window.left, window.width));
  std::vector<float> row(static_cast<size_t>(window.width) * 3);
  std::vector<double> columns(row.size());
  for (int y = window.top; y < window.bottom(); ++y) {
    source.Read(y, row.data());
    for (size_t i = 0; i < row.size(); ++i) columns[i] += row[i];
  }
  std::array<double, 3> sums{};
  for (size_t i = 0; i < columns.size(); ++i) sums[i % 3] += columns[i];
  Colour mean{};
  for (int c = 0; c < 3; ++c)
    mean[c] = static_cast<float>(sums[c] / static_cast<double>(Pixels(window.size())));
  return mean;
}

// The places in `columns` of those that cross `rect`.
Range Crossing(const Columns& columns, const Rect& rect) {
  return {std::ranges::lower_bound(columns, rect.left) - columns.begin(),
          std::ranges::lower_bound(columns, rect.right()) - columns.begin()};
}

bool Crosses(int y, const Rect& rect) { return y >= rect.top && y < rect.bottom(); }

// A picture of which a part is held in bytes.
class ByteSource : public RowSource {
 public:
  void Select(const Columns& columns) override {
    columns_ = columns;
    const bool is_run = columns.back() - columns.front() + 1 == columns.size();
    picked_.resize(is_run ? 0 : columns.size() * 3);
  }

  void Read(int y, float* rgb) override {
    const int first = columns_.front();
    const uint8_t* bytes = At(y, first);
    if (!picked_.empty()) {
      uint8_t* to = picked_.data();
      for (const int64_t column : columns_) to = std::copy_n(bytes + (column - first) * 3, 3, to);
      bytes = picked_.data();
    }
    std::copy_n(bytes, columns_.size() * 3, rgb);
  }

 private:
  virtual const uint8_t* At(int y, int x) const = 0;

  Columns columns_;
  std::vector<uint8_t> picked_;  // Empty if the columns follow one another.
};

class DecodedSource : public ByteSource {
 public:
  explicit DecodedSource(const Image& image) : image_(image) {}

  void Prepare(const Rect& /*region*/, Shrink /*shrink*/) override {}

 private:
  const uint8_t* At(int y, int x) const override { return image_.at(y, x); }

  const Image& image_;
};

// The picture as it is decoded, which may be reduced.
class RegionSource : public ByteSource {
 public:
  RegionSource(std::string_view encoded, std::string_view where, int reduction)
      : encoded_(encoded), where_(where), reduction_(reduction) {}

  void Prepare(const Rect& region, Shrink /*shrink*/) override {
    lease_.emplace(DecodingGate(), BytesToDecode(encoded_, where_, Pixels(region.size())));
    decoded_ = DecodeRegion(encoded_, where_, region, image_, reduction_);
  }

 private:
  const uint8_t* At(int y, int x) const override { return image_.at(y - decoded_.top, x - decoded_.left); }

  std::string_view encoded_;
  std::string_view where_;
  int reduction_;
  std::optional<ByteGate::Lease> lease_;
  Image image_;
  Rect decoded_;
};

// The picture at its stored size. If it was decoded smaller, the rows that are read are enlarged again, so
// that no edit has to know.
class EncodedSource : public RowSource {
 public:
  EncodedSource(std::string_view encoded, std::string where) : encoded_(encoded), where_(std::move(where)) {}

  void Prepare(const Rect& region, Shrink shrink) override {
    const int reduction = ReductionFor(encoded_, where_, std::min(shrink.down, shrink.across));
    pixels_ = std::make_unique<RegionSource>(encoded_, where_, reduction);
    if (reduction > 1) {
      const Size size = ReadImageSize(encoded_, where_);
      pixels_ = Resample(std::move(pixels_), MakeEnlargingTaps(reduction, size.height),
                         MakeEnlargingTaps(reduction, size.width));
    }
    pixels_->Prepare(region, shrink);
  }
  void Select(const Columns& columns) override { pixels_->Select(columns); }
  void Read(int y, float* rgb) override { pixels_->Read(y, rgb); }

 private:
  std::string_view encoded_;
  std::string where_;
  std::unique_ptr<RowSource> pixels_;
};

// Shows the input's `window` at `place` on a canvas.
class PaddedSource : public RowSource {
 public:
  PaddedSource(std::unique_ptr<RowSource> input, const Rect& window, const Rect& place,
               const std::optional<Colour>& colour)
      : input_(std::move(input)), window_(window), place_(place), colour_(colour) {}

  void Prepare(const Rect& region, Shrink shrink) override {
    const Rect shown = Intersection(region, place_);
    is_seen_ = !shown.empty();
    if (!colour_) {
      colour_ = PrepareAndAverage(*input_, window_, shrink);
    } else if (is_seen_) {
      input_->Prepare(InInput(shown), shrink);
    }
  }

  void Select(const Columns& columns) override {
    count_ = std::ssize(columns);
    shown_ = Crossing(columns, place_);
    Columns inputs(columns.begin() + shown_.begin, columns.begin() + shown_.end);
    for (int& column : inputs) column += window_.left - place_.left;
    if (is_seen_ && !inputs.empty()) input_->Select(inputs);
  }

  void Read(int y, float* rgb) override {
    if (shown_.size() == 0 || !Crosses(y, place_)) return FillRow(*colour_, count_, rgb);
    FillRow(*colour_, shown_.begin, rgb);
    input_->Read(y - place_.top + window_.top, rgb + shown_.begin * 3);
    FillRow(*colour_, count_ - shown_.end, rgb + shown_.end * 3);
  }

 private:
  Rect InInput(const Rect& rect) const {
    return {rect.top - place_.top + window_.top, rect.left - place_.left + window_.left, rect.height,
            rect.width};
  }

  std::unique_ptr<RowSource> input_;
  Rect window_;
  Rect place_;
  std::optional<Colour> colour_;
  bool is_seen_ = false;
  int64_t count_ = 0;
  Range shown_;  // Of the selected columns.
};

class PaintedSource : public RowSource {
 public:
  PaintedSource(std::unique_ptr<RowSource> input, const Rect& patch, LazyImage::Edit edit)
      : input_(std::move(input)), patch_(patch), edit_(std::move(edit)) {}

  void Prepare(const Rect& region, Shrink shrink) override { input_->Prepare(region, shrink); }
  void Select(const Columns& columns) override {
    input_->Select(columns);
    painted_ = Crossing(columns, patch_);
    columns_ = columns;
  }
  void Read(int y, float* rgb) override {
    input_->Read(y, rgb);
    if (painted_.size() == 0 || !Crosses(y, patch_)) return;
    edit_(rgb + painted_.begin * 3, static_cast<int>(painted_.size()),
          {int64_t{y} * kMaxEditedSide, &columns_[painted_.begin]});
  }

 private:
  std::unique_ptr<RowSource> input_;
  Rect patch_;
  LazyImage::Edit edit_;
  Columns columns_;
  Range painted_;  // Of those.
};

class MeanEditedSource : public RowSource {
 public:
  MeanEditedSource(std::unique_ptr<RowSource> input, const Rect& window, LazyImage::EditWithMean edit)
      : input_(std::move(input)), window_(window), edit_(std::move(edit)) {}

  void Prepare(const Rect& /*region*/, Shrink shrink) override {
    mean_ = PrepareAndAverage(*input_, window_, shrink);
  }
  void Select(const Columns& columns) override {
    input_->Select(columns);
    count_ = static_cast<int>(columns.size());
  }
  void Read(int y, float* rgb) override {
    input_->Read(y, rgb);
    edit_(rgb, count_, mean_);
  }

 private:
  std::unique_ptr<RowSource> input_;
  Rect window_;
  LazyImage::EditWithMean edit_;
  Colour mean_{};
  int count_ = 0;
};

}  // namespace

LazyImage::LazyImage(const Image& image)
    : source_(std::make_unique<DecodedSource>(image)), window_(Whole(image.size)) {
  Require(!window_.empty(), "the image has no pixels");
}

LazyImage::LazyImage(std::string_view encoded, std::string where)
    : where_(std::move(where)),
      source_(std::make_unique<EncodedSource>(encoded, where_)),
      window_(Whole(ReadImageSize(encoded, where_))) {}

void LazyImage::FlipHorizontally() { (transposed_ ? rows_reversed_ : columns_reversed_) ^= true; }
void LazyImage::FlipVertically() { (transposed_ ? columns_reversed_ : rows_reversed_) ^= true; }

Rect LazyImage::InSource(const Rect& rect) const {
  const Rect turned = transposed_ ? Rect{rect.left, rect.top, rect.width, rect.height} : rect;
  return {rows_reversed_ ? window_.bottom() - turned.bottom() : window_.top + turned.top,
          columns_reversed_ ? window_.right() - turned.right() : window_.left + turned.left, turned.height,
          turned.width};
}

void LazyImage::SetWindowToWhole(Size new_size) {
  Require(new_size.height > 0 && new_size.width > 0, "an edit leaves no pixels");
  if (Pixels(new_size) > kMaxEditedPixels || std::max(new_size.height, new_size.width) > kMaxEditedSide) {
    throw Error("image-too-large", where_,
                fmt::format("scaling or padding makes the photo {} wide and {} high", new_size.width,
                            new_size.height),
                "Lower the scales and paddings in data_augmentation_options.");
  }
  window_ = Whole(Turned(new_size));
}

void LazyImage::Crop(const Rect& rect) {
  Require(!rect.empty() && Intersection(rect, Whole(size())) == rect, "the crop lies outside the picture");
  window_ = InSource(rect);
}

void LazyImage::Pad(Size canvas, int top, int left, const std::optional<Colour>& colour) {
  const Rect place = {top, left, size().height, size().width};
  Require(Intersection(place, Whole(canvas)) == place, "the picture lies outside the canvas");
  if (canvas == size()) return;
  const Rect window = window_;
  SetWindowToWhole(canvas);
  source_ = std::make_unique<PaddedSource>(std::move(source_), window, InSource(place), colour);
}

void LazyImage::Resize(Size new_size, ResizeMethod method, bool align_corners) {
  if (new_size == size()) return;
  const Rect from = window_;
  SetWindowToWhole(new_size);
  source_ =
      Resample(std::move(source_),
               MakeTaps(from.top, from.height, rows_reversed_, window_.height, method, align_corners),
               MakeTaps(from.left, from.width, columns_reversed_, window_.width, method, align_corners));
  rows_reversed_ = columns_reversed_ = false;
}

void LazyImage::Paint(const Rect& rect, Edit edit) {
  source_ = std::make_unique<PaintedSource>(std::move(source_), InSource(rect), std::move(edit));
}

void LazyImage::RecolourWithMean(EditWithMean edit) {
  source_ = std::make_unique<MeanEditedSource>(std::move(source_), window_, std::move(edit));
}

template <typename Value, typename Convert>
void LazyImage::RenderWith(const Convert& convert, Value* out) {
  Require(source_ != nullptr, "a LazyImage is rendered only once");
  const std::unique_ptr<RowSource> source = std::move(source_);
  source->Prepare(window_, {});
  source->Select(ColumnsFrom(window_.left, window_.width));

  // How far the output moves for a step along each axis of the source.
  const int64_t line = int64_t{size().width} * 3;
  int64_t row_step = transposed_ ? 3 : line;
  int64_t column_step = transposed_ ? line : 3;
  if (rows_reversed_) {
    out += (window_.height - 1) * row_step;
    row_step = -row_step;
  }
  if (columns_reversed_) {
    out += (window_.width - 1) * column_step;
    column_step = -column_step;
  }

  const int64_t width = window_.width;
  std::vector<float> row(width * 3);
  const auto store = [convert, width, rgb = row.data()](Value* __restrict to, auto step) {
    for (int64_t x = 0; x < width; ++x) {
      for (int c = 0; c < 3; ++c) to[x * step + c] = convert(rgb[x * 3 + c], c);
    }
  };
  for (int y = 0; y < window_.height; ++y) {
    source->Read(window_.top + y, row.data());
    if (column_step == 3) {
      store(out + y * row_step, std::integral_constant<int, 3>());  // Vectorises.
    } else {
      store(out + y * row_step, column_step);
    }
  }
}

void LazyImage::Render(const PixelScaling& scaling, float* out) {
  RenderWith([scaling](float value, int c) { return value * scaling.scale[c] + scaling.offset[c]; }, out);
}

Image LazyImage::ToImage() {
  Image image(size());
  RenderWith([](float value, int /*c*/) { return ToByte(value); }, image.rgb.data());
  return image;
}

}  // namespace boxwright
