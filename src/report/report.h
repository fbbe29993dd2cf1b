#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "detection/coco_metrics.h"
#include "detection/metric.h"
#include "detection/review.h"

// All that the page shows, as plain values.
namespace boxwright::report {

struct Point {
  double x = 0;
  double y = 0;
};

// Figures against the step, by TensorBoard tag.
using Curves = std::map<std::string, std::vector<Point>>;

struct History {
  Curves training;
  Curves scoring;
  bool is_whole = true;  // Whether the event files have been read to their ends.
};

// The evaluation that the page is about. Its step is marked on the curves.
struct Scores {
  struct Picture {
    Size size;
    std::string jpeg_base64;
  };

  int64_t step = 0;
  std::string checkpoint;  // Empty if those weights were not saved.
  int64_t photos = 0;
  std::vector<Metric> metrics;
  std::vector<CocoClassScores> per_class;
  std::map<int, std::string> names;  // By class id.
  Review review;
  std::vector<Picture> pictures;  // Of the review's worst photos.
};

enum class Activity { kReading, kTraining, kScoring, kSaving, kOther };
inline constexpr int kActivities = 5;

// What training has taken.
struct Costs {
  struct Part {
    std::string name;
    int64_t bytes = 0;
  };

  int64_t step = 0;
  int64_t last_step = 0;      // 0: it has no end.
  int64_t untimed_steps = 0;  // Such as the original's. The times are of the others, over all starts.
  std::array<double, kActivities> seconds = {};
  // Of the latest start.
  std::vector<Part> memory;
  int64_t forecast_bytes = 0;
  int64_t peak_bytes = 0;
  int64_t allowed_bytes = 0;
};

struct Report {
  std::string model_dir;  // The folder of the checkpoints.
  History history;
  std::optional<Scores> scores;
  std::optional<Costs> costs;
};

}  // namespace boxwright::report
