#include "data/crop_sampler.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

namespace boxwright {
namespace {

constexpr int kTries = 100;

float Area(const Rect& rect) { return static_cast<float>(Pixels(rect.size())); }

// The height, not the area, is uniform between its limits.
std::optional<Size> DrawSize(const RandomCropImage& limits, Size photo, Random& random) {
  const float ratio = random.Uniform(limits.min_aspect_ratio, limits.max_aspect_ratio);
  const float min_area = limits.min_area * static_cast<float>(photo.width) * static_cast<float>(photo.height);
  const float max_area = limits.max_area * static_cast<float>(photo.width) * static_cast<float>(photo.height);
  const auto width_at = [&](int64_t height) -> int64_t {
    return std::lrint(static_cast<float>(height) * ratio);
  };
  const auto area_at = [&](int64_t height) { return static_cast<float>(height * width_at(height)); };
  const auto height_for = [&](float area) -> int64_t { return std::lrint(std::sqrt(area / ratio)); };

  int64_t tallest = height_for(max_area);
  if (width_at(tallest) > photo.width) {
    tallest = static_cast<int64_t>((photo.width + 0.4999999) / ratio);
    if (width_at(tallest) > photo.width) --tallest;
  }
  tallest = std::min<int64_t>(tallest, photo.height);
  const int64_t shortest = std::min(height_for(min_area), tallest);
  auto height = static_cast<int64_t>(shortest + random.Below(tallest - shortest + 1));

  // Rounding may have carried the area just over a limit.
  if (area_at(height) < min_area) ++height;
  if (area_at(height) > max_area) --height;
  const int64_t width = width_at(height);
  const bool fits = height > 0 && width > 0 && height <= photo.height && width <= photo.width;
  if (!fits || area_at(height) < min_area || area_at(height) > max_area) return std::nullopt;
  return Size{static_cast<int>(height), static_cast<int>(width)};
}

// Corners are rounded down, and objects that are left without pixels do not count.
std::vector<Rect> Targets(std::span<const Object> objects, Size photo) {
  if (objects.empty()) return {Whole(photo)};
  std::vector<Rect> targets;
  for (const Object& object : objects) {
    const Box box = ToPixels(Clip(object.box, {0, 0, 1, 1}), photo);
    const auto top = static_cast<int>(box.ymin);
    const auto left = static_cast<int>(box.xmin);
    const Rect target = {top, left, static_cast<int>(box.ymax) - top, static_cast<int>(box.xmax) - left};
    if (!target.empty()) targets.push_back(target);
  }
  return targets;
}

}  // namespace

Rect SampleCrop(const RandomCropImage& limits, Size photo, std::span<const Object> objects, Random& random) {
  const std::vector<Rect> targets = Targets(objects, photo);
  for (int i = 0; i < kTries; ++i) {
    const std::optional<Size> size = DrawSize(limits, photo, random);
    if (!size) continue;
    // As in TensorFlow, the last offset that would fit is never drawn.
    const Rect crop = {static_cast<int>(random.Below(photo.height - size->height)),
                       static_cast<int>(random.Below(photo.width - size->width)), size->height, size->width};
    const auto covered = [&](const Rect& target) {
      return Area(Intersection(crop, target)) / Area(target) >= limits.min_object_covered;
    };
    if (std::ranges::any_of(targets, covered)) return crop;
  }
  return Whole(photo);
}

}  // namespace boxwright
