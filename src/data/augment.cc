#include "data/augment.h"

#include <algorithm>
#include <cmath>

#include "data/crop_sampler.h"
#include "imaging/colour.h"

namespace boxwright {
namespace {

constexpr Box kUnitBox = {0, 0, 1, 1};
constexpr Colour kBlack = {0, 0, 0};

Box AsBox(const Rect& rect, Size photo) {
  const auto share = [](int pixel, int side) { return static_cast<float>(pixel) / static_cast<float>(side); };
  return {share(rect.top, photo.height), share(rect.left, photo.width), share(rect.bottom(), photo.height),
          share(rect.right(), photo.width)};
}

bool LiesOutside(const Box& box, const Box& window) {
  return box.ymin >= window.ymax || box.xmin >= window.xmax || box.ymax <= window.ymin ||
         box.xmax <= window.xmin;
}

// Rounded down, but never to nothing.
int ScaleSide(int side, float scale) {
  return std::max(static_cast<int>(static_cast<float>(side) * scale), 1);
}

Size ScaleSize(Size size, const std::array<float, 2>& scales) {
  return {ScaleSide(size.height, scales[0]), ScaleSide(size.width, scales[1])};
}

// Carries out one step.
class Augmenter {
 public:
  Augmenter(Random random, LazyImage& photo, std::vector<Object>& objects)
      : random_(random), photo_(photo), objects_(objects) {}

  void operator()(const RandomHorizontalFlip& step) {
    if (!Chance(step.probability)) return;
    photo_.FlipHorizontally();
    MoveBoxes([](const Box& box) { return Box{box.ymin, 1 - box.xmax, box.ymax, 1 - box.xmin}; });
  }

  void operator()(const RandomVerticalFlip& step) {
    if (!Chance(step.probability)) return;
    photo_.FlipVertically();
    MoveBoxes([](const Box& box) { return Box{1 - box.ymax, box.xmin, 1 - box.ymin, box.xmax}; });
  }

  void operator()(const RandomRotation90& step) {
    if (!Chance(step.probability)) return;
    photo_.Transpose();
    photo_.FlipVertically();
    MoveBoxes([](const Box& box) { return Box{1 - box.xmax, box.ymin, 1 - box.xmin, box.ymax}; });
  }

  void operator()(const RandomCropImage& step) {
    if (Chance(step.random_coef)) return;
    Crop(SampleCrop(step, photo_.size(), objects_, random_), step.overlap_thresh, step.clip_boxes);
  }

  void operator()(const SsdRandomCrop& step) { (*this)(DrawOperation(step.operations)); }

  void operator()(const SsdRandomCropFixedAspectRatio& step) {
    RandomCropImage operation = DrawOperation(step.operations);
    operation.min_aspect_ratio = operation.max_aspect_ratio = step.aspect_ratio;
    (*this)(operation);
    (*this)(RandomCropToAspectRatio{.aspect_ratio = step.aspect_ratio});
  }

  void operator()(const RandomCropToAspectRatio& step) {
    const Size size = photo_.size();
    const auto height = static_cast<float>(size.height);
    const auto width = static_cast<float>(size.width);
    const auto round = [](float side, int limit) {
      return std::clamp(static_cast<int>(std::lrint(side)), 1, limit);
    };
    Size kept = size;
    if (width / height < step.aspect_ratio) kept.height = round(width / step.aspect_ratio, size.height);
    if (width / height > step.aspect_ratio) kept.width = round(height * step.aspect_ratio, size.width);
    Crop({Between(0, size.height - kept.height + 1), Between(0, size.width - kept.width + 1), kept.height,
          kept.width},
         step.overlap_thresh, step.clip_boxes);
  }

  void operator()(const RandomPadImage& step) {
    const Size size = photo_.size();
    const Size least = step.min_size.value_or(size);
    const Size most = step.max_size.value_or(Size{size.height * 2, size.width * 2});
    const auto draw = [&](int side, int low, int high) {
      return Between(std::max(low, side), std::max(high, side));
    };
    const Size canvas = {draw(size.height, least.height, most.height),
                         draw(size.width, least.width, most.width)};
    const int top = Between(0, canvas.height - size.height);
    const int left = Between(0, canvas.width - size.width);
    photo_.Pad(canvas, top, left, step.pad_color);
    Reframe(AsBox({-top, -left, canvas.height, canvas.width}, size));
  }

  void operator()(const RandomAbsolutePadImage& step) {
    const Size size = photo_.size();
    const Size most = {size.height + step.max_height_padding, size.width + step.max_width_padding};
    (*this)(RandomPadImage{size, most, step.pad_color});
  }

  void operator()(const RandomCropPadImage& step) {
    const Size size = photo_.size();
    (*this)(step.crop);
    (*this)(RandomPadImage{ScaleSize(size, step.min_padded_size_ratio),
                           ScaleSize(size, step.max_padded_size_ratio), step.pad_color});
  }

  void operator()(const RandomSquareCropByScale& step) {
    const Size size = photo_.size();
    const float spacing =
        (step.scale_max - step.scale_min) / static_cast<float>(std::max(step.num_scales - 1, 1));
    const int choice = Between(0, step.num_scales);
    const bool last = choice > 0 && choice == step.num_scales - 1;
    const float scale = last ? step.scale_max : step.scale_min + spacing * static_cast<float>(choice);
    const int side = ScaleSide(std::max(size.height, size.width), scale);
    const int half = side / 2;
    const int top = DrawCentre(size.height, step.max_border) - half;
    const int left = DrawCentre(size.width, step.max_border) - half;
    // The original leaves out the photo's last row and column, and the last of an odd side.
    const Rect shown = Intersection({top, left, half * 2, half * 2}, {0, 0, size.height - 1, size.width - 1});
    if (!shown.empty()) ShowThrough({top, left, side, side}, shown);
  }

  void operator()(const RandomScaleCropAndPadToSquare& step) {
    const Size size = photo_.size();
    const int side = step.output_size;
    const float longer = random_.Uniform(step.scale_min, step.scale_max) * static_cast<float>(side);
    const auto fit = [&](int length) {
      const float share = static_cast<float>(length) / static_cast<float>(std::max(size.height, size.width));
      return std::max(static_cast<int>(longer * share), 1);
    };
    const Size scaled = {fit(size.height), fit(size.width)};
    photo_.Resize(scaled);
    const Rect square = {Between(0, std::max(scaled.height - side, 0)),
                         Between(0, std::max(scaled.width - side, 0)), side, side};
    ShowThrough(square, Intersection(square, Whole(scaled)));
  }

  void operator()(const RandomImageScale& step) {
    const float scale = random_.Uniform(step.min_scale_ratio, step.max_scale_ratio);
    photo_.Resize(ScaleSize(photo_.size(), {scale, scale}), ResizeMethod::kBilinear, /*align_corners=*/true);
  }

  void operator()(const RandomJitterBoxes& step) {
    MoveBoxes([&](const Box& box) { return Clip(Jitter(box, step), kUnitBox); });
  }

  void operator()(const RandomRgbToGray& step) {
    if (Chance(step.probability)) MakeGrey(photo_);
  }

  void operator()(const RandomAdjustBrightness& step) {
    AdjustBrightness(random_.Uniform(-step.max_delta, step.max_delta), photo_);
  }

  void operator()(const RandomAdjustContrast& step) {
    AdjustContrast(random_.Uniform(step.min_delta, step.max_delta), photo_);
  }

  void operator()(const RandomAdjustHue& step) {
    AdjustHue(random_.Uniform(-step.max_delta, step.max_delta), photo_);
  }

  void operator()(const RandomAdjustSaturation& step) {
    AdjustSaturation(random_.Uniform(step.min_delta, step.max_delta), photo_);
  }

  void operator()(const RandomDistortColor& step) {
    constexpr RandomAdjustContrast kContrast = {0.5F, 1.5F};
    (*this)(RandomAdjustBrightness{32.F / 255});
    if (step.color_ordering == 1) (*this)(kContrast);
    (*this)(RandomAdjustSaturation{0.5F, 1.5F});
    (*this)(RandomAdjustHue{0.2F});
    if (step.color_ordering == 0) (*this)(kContrast);
  }

  void operator()(const RandomBlackPatches& step) {
    const Size size = photo_.size();
    const auto share_of = [](int side, float share) {
      return static_cast<int>(static_cast<float>(side) * share);
    };
    const auto offset = [&](int side) {
      return share_of(side, random_.Uniform(0, 1 - step.size_to_image_ratio));
    };
    const int side = share_of(std::min(size.height, size.width), step.size_to_image_ratio);
    for (int i = 0; i < step.max_black_patches; ++i) {
      if (!Chance(step.probability)) continue;
      photo_.Paint({offset(size.height), offset(size.width), side, side},
                   [](float* rgb, int count, LazyImage::PixelNumbers) { std::fill_n(rgb, count * 3, 0.F); });
    }
  }

  void operator()(const RandomPatchGaussian& step) {
    if (Chance(step.random_coef)) return;
    const int side = Between(step.min_patch_size, step.max_patch_size);
    const float deviation = 255 * random_.Uniform(step.min_gaussian_stddev, step.max_gaussian_stddev);
    const Rect patch = {Between(0, photo_.size().height) - side / 2,
                        Between(0, photo_.size().width) - side / 2, side, side};
    // Noise is keyed by pixel, since a pixel may be computed twice or not at all.
    photo_.Paint(patch, [deviation, noise = random_.Fork("noise")](float* rgb, int count,
                                                                   LazyImage::PixelNumbers numbers) {
      for (int x = 0; x < count; ++x) {
        Random pixel = noise.Fork(numbers[x]);
        for (int c = 0; c < 3; ++c, ++rgb) *rgb = std::clamp(*rgb + deviation * pixel.Normal(), 0.F, 255.F);
      }
    });
  }

 private:
  bool Chance(float probability) { return random_.Uniform() < probability; }

  // In [low, high); `high` if that range is empty.
  int Between(int low, int high) {
    return high > low ? low + static_cast<int>(random_.Below(high - low)) : high;
  }

  RandomCropImage DrawOperation(const std::vector<RandomCropImage>& operations) {
    if (!operations.empty()) return operations[random_.Below(operations.size())];
    constexpr std::array kCovers = {0.F, 0.1F, 0.3F, 0.5F, 0.7F, 0.9F, 1.F};
    const float cover = kCovers[random_.Below(kCovers.size())];
    return {.min_object_covered = cover,
            .min_aspect_ratio = 0.5F,
            .max_aspect_ratio = 2,
            .overlap_thresh = cover,
            .random_coef = 0.15F};
  }

  // Away from both ends by a border, which is halved until it fits.
  int DrawCentre(int side, int max_border) {
    int divisor = 1;
    while (divisor < max_border && int64_t{side} * divisor < int64_t{max_border} * 2) divisor *= 2;
    const int border = max_border / std::min(divisor, std::max(max_border, 1));
    return Between(border, side - border + 1);
  }

  Box Jitter(const Box& box, const RandomJitterBoxes& step) {
    using enum RandomJitterBoxes::Mode;
    const auto is = [&](auto... modes) { return ((step.jitter_mode == modes) || ...); };
    const float low = is(kExpand, kExpandSymmetric, kExpandSymmetricXy) ? 0 : -step.ratio;
    const float high = is(kShrink, kShrinkSymmetric, kShrinkSymmetricXy) ? 0 : step.ratio;
    const auto draw = [&] { return 1 + random_.Uniform(low, high); };
    const float y = box.ymin + box.height() / 2;
    const float x = box.xmin + box.width() / 2;
    const float up = std::max(box.height(), 1e-6F) / 2;
    const float across = std::max(box.width(), 1e-6F) / 2;
    if (is(kDefault, kExpand, kShrink)) {
      return {y - up * draw(), x - across * draw(), y + up * draw(), x + across * draw()};
    }
    // A symmetric box stops growing when either side meets the edge.
    float taller = std::min(draw(), std::abs(std::min(y, 1 - y)) / up);
    const float widest = std::abs(std::min(x, 1 - x)) / across;
    float wider = std::min(draw(), widest);
    if (is(kExpandSymmetricXy, kShrinkSymmetricXy)) taller = wider = std::min(taller, widest);
    return {y - up * taller, x - across * wider, y + up * taller, x + across * wider};
  }

  template <typename Move>
  void MoveBoxes(const Move& move) {
    for (Object& object : objects_) object.box = move(object.box);
  }

  void Reframe(const Box& window) {
    MoveBoxes([&](const Box& box) { return RelativeTo(box, window); });
  }

  void ClipBoxes() {
    MoveBoxes([](const Box& box) { return Clip(box, kUnitBox); });
  }

  // Keeps the objects of which at least `min_overlap` shows. One without area has no such share.
  void Crop(const Rect& crop, float min_overlap, bool clip_boxes) {
    const Box window = AsBox(crop, photo_.size());
    photo_.Crop(crop);
    std::erase_if(objects_, [&](const Object& object) {
      const Box& box = object.box;
      return LiesOutside(box, window) || box.area() <= 0 ||
             IntersectionArea(box, window) / box.area() < min_overlap;
    });
    Reframe(window);
    if (clip_boxes) ClipBoxes();
  }

  // The picture becomes `frame`, which may reach beyond the photo, and is black outside `shown`.
  void ShowThrough(const Rect& frame, const Rect& shown) {
    Reframe(AsBox(frame, photo_.size()));
    std::erase_if(objects_, [](const Object& object) { return LiesOutside(object.box, kUnitBox); });
    ClipBoxes();
    photo_.Crop(shown);
    photo_.Pad(frame.size(), shown.top - frame.top, shown.left - frame.left, kBlack);
  }

  Random random_;
  LazyImage& photo_;
  std::vector<Object>& objects_;
};

}  // namespace

void Augment(std::span<const Augmentation> steps, const Random& random, LazyImage& photo,
             std::vector<Object>& objects) {
  for (size_t i = 0; i < steps.size(); ++i) std::visit(Augmenter(random.Fork(i), photo, objects), steps[i]);
}

}  // namespace boxwright
