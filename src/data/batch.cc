#include "data/batch.h"

#include <algorithm>
#include <new>

#include "base/arithmetic.h"
#include "imaging/lazy_image.h"

namespace boxwright {

void PixelBuffer::Resize(int64_t count) {
  constexpr int64_t kAlignment = 64;
  if (count > capacity_) {
    *this = {};  // The old and the new are never held together.
    data_.reset(static_cast<float*>(
        std::aligned_alloc(kAlignment, RoundUp(count * static_cast<int64_t>(sizeof(float)), kAlignment))));
    if (!data_) throw std::bad_alloc();
    capacity_ = count;
  }
  size_ = count;
}

void Batch::Reset(int count, Size image_size) {
  size = image_size;
  pixels.Resize(count * Pixels(size) * 3);
  samples.assign(count, {});
}

void Batch::Place(int index, LazyImage& photo, const Resizer& resizer, const PixelScaling& scaling) {
  samples[index].true_size = resizer.Resized(photo.size());
  photo.Resize(samples[index].true_size, resizer.method);
  photo.Pad(size, 0, 0, resizer.PadColour(scaling));
  photo.Render(scaling, pixels.data() + index * Pixels(size) * 3);
}

Image Batch::Picture(int index, const PixelScaling& scaling) const {
  Image picture(size);
  const float* values = pixels.data() + index * Pixels(size) * 3;
  for (size_t i = 0; i < picture.rgb.size(); ++i) {
    picture.rgb[i] = ToByte((values[i] - scaling.offset[i % 3]) / scaling.scale[i % 3]);
  }
  return picture;
}

Size BatchSize(std::span<const Size> photos, const Resizer& resizer) {
  if (const std::optional<Size> fixed = resizer.FixedSize()) return *fixed;
  Size largest;
  for (const Size photo : photos) {
    const Size resized = resizer.Resized(photo);
    largest = {std::max(largest.height, resized.height), std::max(largest.width, resized.width)};
  }
  return largest;
}

void FillBatch(std::span<const Image> photos, const Resizer& resizer, const PixelScaling& scaling,
               ThreadPool& pool, Batch& batch) {
  std::vector<Size> sizes;
  for (const Image& photo : photos) sizes.push_back(photo.size);
  batch.Reset(static_cast<int>(photos.size()), BatchSize(sizes, resizer));
  pool.ParallelFor(std::ssize(photos), [&](int64_t index, int /*worker*/) {
    LazyImage photo(photos[index]);
    batch.samples[index].original_size = photo.size();
    batch.Place(static_cast<int>(index), photo, resizer, scaling);
  });
}

}  // namespace boxwright
