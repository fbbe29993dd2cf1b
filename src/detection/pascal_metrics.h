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

// The Pascal VOC evaluation and its kin: the area under the precision envelope, at an overlap of 0.5.
class PascalEvaluator {
 public:
  enum class Rules {
    kPascal,        // Difficult objects are left out.
    kWeighted,      // The same, but the mean pools the detections of all classes.
    kOpenImagesV2,  // Groups are left out, with the detections inside them.
    // A group is one object. Detections count only in the classes that the image was verified for.
    kOpenImagesChallenge,
  };

  // Objects and detections of classes that `labels` lacks are left out.
  explicit PascalEvaluator(const LabelMap& labels, Rules rules = Rules::kPascal);

  // `verified`: the classes known to be present or absent, besides those of the objects.
  void AddImage(std::span<const Object> objects, std::span<const Detection> detections,
                std::span<const int> verified = {});
  // The mean, then each class by ascending id.
  std::vector<Metric> Scores() const;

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

  void AddClass(std::span<const Object> objects, std::span<const Detection> detections,
                ClassRecord& record) const;
  static std::optional<double> AveragePrecision(ClassRecord record);

  Rules rules_;
  std::map<int, ClassRecord> classes_;
};

}  // namespace boxwright
