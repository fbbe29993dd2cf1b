#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "detection/box.h"

// What the COCO and the Pascal evaluation share.
namespace boxwright {

// What one image holds of one class.
struct ClassInImage {
  std::vector<Object> objects;
  std::vector<Detection> detections;  // Best first; equal scores keep their order.
};

// By class id. A detection whose score is not a number is left out.
std::map<int, ClassInImage> GroupByClass(std::span<const Object> objects,
                                         std::span<const Detection> detections);

// Takes the ranked detections of a class one by one.
class PrecisionCurve {
 public:
  void Add(bool hit) {
    ++detections_;
    if (hit) precisions_.push_back(static_cast<double>(precisions_.size() + 1) / detections_);
  }
  void AddMisses(int64_t count) { detections_ += static_cast<double>(count); }

  // For each hit, the best precision at its recall or a higher one.
  std::vector<double> Envelope() &&;

 private:
  double detections_ = 0;
  std::vector<double> precisions_;
};

// The mean of the values that exist.
class MeanOfKnown {
 public:
  void Add(std::optional<double> value) {
    sum_ += value.value_or(0);
    count_ += value ? 1 : 0;
  }
  std::optional<double> value() const { return count_ > 0 ? std::optional(sum_ / count_) : std::nullopt; }

 private:
  double sum_ = 0;
  int count_ = 0;
};

}  // namespace boxwright
