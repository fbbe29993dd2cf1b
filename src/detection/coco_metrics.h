#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "detection/box.h"
#include "detection/metric.h"

namespace boxwright {

struct CocoClassScores {
  int class_id = 0;
  int64_t boxes = 0;  // Labelled ones, crowds aside. If there are none, there are no figures.
  std::optional<double> average_precision;
  std::optional<double> average_precision_50;
  std::optional<double> average_recall_100;
};

struct CocoScores {
  // mAP, mAP@.50, mAP@.75, mAP small, medium, large, AR@1, AR@10, AR@100, AR@100 small, medium, large.
  std::vector<Metric> metrics;
  std::vector<CocoClassScores> per_class;  // By ascending id.
};

// The COCO box evaluation. Images are matched as they are added, and 24 bytes are kept of a detection.
class CocoEvaluator {
 public:
  // Objects and detections of other classes are left out.
  explicit CocoEvaluator(std::span<const int> class_ids);

  // Boxes are in pixels of the photo as recorded. Equal scores rank in the order of adding.
  void AddImage(std::span<const Object> objects, std::span<const Detection> detections);
  CocoScores Scores() const;

 private:
  static constexpr int kSizeRanges = 4;  // All, small, medium, large.

  // How a detection fared. Bit t of a mask stands for the overlap threshold 0.5 + 0.05 t.
  struct Outcome {
    float score = 0;
    int rank = 0;  // Within its image and class.
    std::array<uint16_t, kSizeRanges> hit = {};
    std::array<uint16_t, kSizeRanges> ignored = {};
  };
  struct ClassRecord {
    std::array<int64_t, kSizeRanges> boxes = {};
    std::vector<Outcome> outcomes;
  };

  static void AddClass(std::span<const Object> objects, std::span<const Detection> detections,
                       ClassRecord& record);

  std::map<int, ClassRecord> classes_;
};

}  // namespace boxwright
