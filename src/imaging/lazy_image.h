#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "imaging/image.h"
#include "imaging/pixel_scaling.h"
#include "imaging/resizer.h"
#include "imaging/row_source.h"

namespace boxwright {

// A photo and a list of edits. Nothing is computed until it is rendered, which happens once. Then
// only the rows and columns that reach the result are decoded and edited, a row at a time and in
// floats, so the result is that of editing whole float images in turn. A large JPEG that ends up much smaller
// is decoded at a reduced scale, which moves nothing.
class LazyImage {
 public:
  // Of the pixels that an edit is given. No two pixels of a picture share a number.
  struct PixelNumbers {
    int64_t row_start;
    const int* columns;

    int64_t operator[](int pixel) const { return row_start + columns[pixel]; }
  };
  // Changes `count` RGB pixels in place.
  using Edit = std::function<void(float* rgb, int count, PixelNumbers numbers)>;
  // The same, given the mean colour of the picture before the edit.
  using EditWithMean = std::function<void(float* rgb, int count, const Colour& mean)>;

  // The image or the bytes must outlive this object.
  explicit LazyImage(const Image& image);
  LazyImage(std::string_view encoded, std::string where);

  Size size() const { return Turned(window_.size()); }

  void FlipHorizontally();
  void FlipVertically();
  void Transpose() { transposed_ = !transposed_; }
  void Crop(const Rect& rect);
  // Puts the picture on a canvas, which is of the picture's mean colour if none is given.
  void Pad(Size canvas, int top, int left, const std::optional<Colour>& colour);
  // `align_corners` is for the bilinear method.
  void Resize(Size new_size, ResizeMethod method = ResizeMethod::kBilinear, bool align_corners = false);

  // What lies outside the picture is passed over.
  void Paint(const Rect& rect, Edit edit);
  void Recolour(Edit edit) { Paint(Whole(size()), std::move(edit)); }
  // Costs a pass over the whole picture as it now is, whatever is cropped later.
  void RecolourWithMean(EditWithMean edit);

  // Writes height * width * 3 floats.
  void Render(const PixelScaling& scaling, float* out);
  Image ToImage();

 private:
  Size Turned(Size size) const { return transposed_ ? Size{size.width, size.height} : size; }
  // Where a part of the picture lies in `source_`.
  Rect InSource(const Rect& rect) const;
  void SetWindowToWhole(Size new_size);
  template <typename Value, typename Convert>
  void RenderWith(const Convert& convert, Value* out);

  std::string where_;
  // The picture is this window of the source, reversed along the source's axes and then transposed.
  std::unique_ptr<RowSource> source_;
  Rect window_;
  bool rows_reversed_ = false;
  bool columns_reversed_ = false;
  bool transposed_ = false;
};

}  // namespace boxwright
