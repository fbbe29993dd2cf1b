#pragma once

#include <cstdint>
#include <cstdlib>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/thread_pool.h"
#include "detection/box.h"
#include "imaging/image.h"
#include "imaging/pixel_scaling.h"
#include "imaging/resizer.h"

namespace boxwright {

class LazyImage;

struct Sample {
  std::string where;  // "train.record, record 7 (cat.jpg)".
  int64_t position = 0;
  Size original_size;  // As stored, before any augmentation.
  Size true_size;      // Resized, before padding.
  // For the loss: relative to the padded image, and cut to max_number_of_boxes. A class outside
  // 1..num_classes is given as 0; the original trains such a box with an all-zero class vector.
  std::vector<Object> objects;
  // For scoring: relative to the unpadded photo, none cut, and only of classes 1..num_classes.
  std::vector<Object> ground_truth;
  std::vector<int> verified_classes;  // Known to be in the photo or not, as in Open Images.
};

// Floats aligned to 64 bytes, whose memory is kept between uses and never cleared.
class PixelBuffer {
 public:
  // Leaves the values unspecified.
  void Resize(int64_t count);

  float* data() { return data_.get(); }
  const float* data() const { return data_.get(); }
  int64_t size() const { return size_; }
  std::span<const float> span() const { return {data(), static_cast<size_t>(size_)}; }

 private:
  struct Free {
    void operator()(float* data) const { std::free(data); }
  };

  std::unique_ptr<float, Free> data_;
  int64_t size_ = 0;
  int64_t capacity_ = 0;
};

struct Batch {
  Size size;           // Of every image, padding included.
  PixelBuffer pixels;  // NHWC: resized, padded and scaled.
  std::vector<Sample> samples;
  int64_t first = 0;  // If it is part of a step's batch: its place there.

  // Makes room for `count` images and empties the samples.
  void Reset(int count, Size image_size);
  // Resizes, pads and scales `photo` into place `index`, and sets that sample's true size.
  void Place(int index, LazyImage& photo, const Resizer& resizer, const PixelScaling& scaling);
  // Image `index` as the network sees it, with the scaling undone.
  Image Picture(int index, const PixelScaling& scaling) const;
};

// The size of a batch of such photos: the resizer's, or else the largest height and width.
Size BatchSize(std::span<const Size> photos, const Resizer& resizer);

// A batch of photos that have no labels.
void FillBatch(std::span<const Image> photos, const Resizer& resizer, const PixelScaling& scaling,
               ThreadPool& pool, Batch& batch);

}  // namespace boxwright
