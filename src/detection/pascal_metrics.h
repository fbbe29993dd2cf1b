#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "detection/box.h"
#include "detection/label_map.h"
#include "detection/metric.h"

namespace boxwright {

// The Pascal VOC evaluation: the area under the precision envelope, at an overlap of 0.5.
class PascalEvaluator {
 public:
  // kWeighted pools the detections of all classes, so that a class counts as much as it has boxes.
  enum class Mean { kOverClasses, kWeighted };

  // Objects and detections of classes that `labels` lacks are left out.
  explicit PascalEvaluator(const LabelMap& labels);

  void AddImage(std::span<const Object> objects, std::span<const Detection> detections);
  // The mean, then each class by ascending id.
  std::vector<Metric> Scores(Mean mean = Mean::kOverClasses) const;

 private:
  struct Outcome {
    float score = 0;
    bool hit = false;
  };
  struct ClassRecord {
    std::string name;
    int64_t boxes = 0;
    std::vector<Outcome> outcomes;
  };

  static std::optional<double> AveragePrecision(ClassRecord record);

  std::map<int, ClassRecord> classes_;
};

}  // namespace boxwright
