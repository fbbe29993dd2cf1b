#include "detection/scoring.h"

#include <algorithm>
#include <cmath>
#include <functional>

namespace boxwright {

std::map<int, ClassInImage> GroupByClass(std::span<const Object> objects,
                                         std::span<const Detection> detections) {
  std::map<int, ClassInImage> classes;
  for (const Object& object : objects) classes[object.class_id].objects.push_back(object);
  for (const Detection& detection : detections) {
    if (!std::isnan(detection.score)) classes[detection.class_id].detections.push_back(detection);
  }
  for (auto& [id, group] : classes)
    std::ranges::stable_sort(group.detections, std::greater(), &Detection::score);
  return classes;
}

std::vector<double> PrecisionCurve::Envelope() && {
  for (size_t i = precisions_.size(); i > 1; --i) {
    precisions_[i - 2] = std::max(precisions_[i - 2], precisions_[i - 1]);
  }
  return std::move(precisions_);
}

}  // namespace boxwright
