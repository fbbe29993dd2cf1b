#pragma once

#include <algorithm>
#include <deque>
#include <vector>

namespace boxwright {

// How long the latest steps took. The median passes over the first, slow step and over hiccups.
class StepTimes {
 public:
  void Add(double seconds) {
    if (times_.size() == kKept) times_.pop_front();
    times_.push_back(seconds);
  }

  // 0 before the first step.
  double Median() const {
    if (times_.empty()) return 0;
    std::vector<double> times(times_.begin(), times_.end());
    const auto middle = times.begin() + (std::ssize(times) - 1) / 2;
    std::ranges::nth_element(times, middle);
    return *middle;
  }

 private:
  static constexpr size_t kKept = 200;

  std::deque<double> times_;
};

}  // namespace boxwright
