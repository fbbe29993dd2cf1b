#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "formats/event_reader.h"
#include "report/report.h"

namespace boxwright::report {

// A figure over any number of steps, in a bounded number of points. Each is the mean of a stretch of steps.
class ThinnedCurve {
 public:
  static constexpr size_t kMostPoints = 400;

  // A step that comes again replaces its stretch.
  void Add(int64_t step, double value);
  void DropAfter(int64_t step);
  std::vector<Point> Points() const;

 private:
  struct Stretch {
    int64_t last_step = 0;
    int64_t count = 0;
    Point sum;

    void Add(const Stretch& later);
  };

  int shift_ = 0;  // A stretch has 2 to this power steps.
  std::map<int64_t, Stretch> stretches_;
};

// Keeps up with the event files of a run, all its starts included.
class HistoryReader {
 public:
  HistoryReader(std::string training_folder, std::string scoring_folder);

  History Read();

 private:
  EventReader training_events_;
  EventReader scoring_events_;
  std::map<std::string, ThinnedCurve> training_;
  std::map<std::string, ThinnedCurve> scoring_;
};

}  // namespace boxwright::report
