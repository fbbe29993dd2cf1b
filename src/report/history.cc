#include "report/history.h"

#include <cmath>

#include "report/tags.h"

namespace boxwright::report {
namespace {

// Enough for a million records on a local disk. A run that is being stopped has to wait for it.
constexpr double kMostSecondsToRead = 3;
constexpr size_t kMostCurves = 12;

// Null for a tag too many.
ThinnedCurve* CurveOf(std::string_view tag, std::map<std::string, ThinnedCurve>& curves) {
  const std::string key(tag);
  return curves.size() < kMostCurves || curves.contains(key) ? &curves[key] : nullptr;
}

Curves PointsOf(const std::map<std::string, ThinnedCurve>& curves) {
  Curves points;
  for (const auto& [tag, curve] : curves) points[tag] = curve.Points();
  return points;
}

}  // namespace

void ThinnedCurve::Stretch::Add(const Stretch& later) {
  *this = {later.last_step, count + later.count, {sum.x + later.sum.x, sum.y + later.sum.y}};
}

void ThinnedCurve::Add(int64_t step, double value) {
  if (step < 0 || !std::isfinite(value)) return;
  Stretch& stretch = stretches_[step >> shift_];
  if (step <= stretch.last_step) stretch = {};
  stretch.Add({step, 1, {static_cast<double>(step), value}});
  for (; stretches_.size() > kMostPoints; ++shift_) {
    std::map<int64_t, Stretch> wider;
    for (const auto& [number, narrow] : stretches_) wider[number / 2].Add(narrow);
    stretches_ = std::move(wider);
  }
}

void ThinnedCurve::DropAfter(int64_t step) {
  while (!stretches_.empty() && stretches_.rbegin()->second.last_step > step)
    stretches_.erase(std::prev(stretches_.end()));
}

std::vector<Point> ThinnedCurve::Points() const {
  std::vector<Point> points;
  points.reserve(stretches_.size());
  for (const auto& [number, stretch] : stretches_) {
    const auto count = static_cast<double>(stretch.count);
    points.push_back({stretch.sum.x / count, stretch.sum.y / count});
  }
  return points;
}

HistoryReader::HistoryReader(std::string training_folder, std::string scoring_folder)
    : training_events_(std::move(training_folder)), scoring_events_(std::move(scoring_folder)) {}

History HistoryReader::Read() {
  const bool has_training =
      training_events_.ReadMore(kMostSecondsToRead, [&](std::string_view tag, int64_t step, float value) {
        if (!tag.starts_with(kLossPrefix) && tag != kLearningRate) return;
        if (ThinnedCurve* curve = CurveOf(tag, training_)) {
          // A run that goes back to its checkpoint has lost the steps since.
          curve->DropAfter(step);
          curve->Add(step, value);
        }
      });
  const bool has_scoring =
      scoring_events_.ReadMore(kMostSecondsToRead, [&](std::string_view tag, int64_t step, float value) {
        if (value == kNoFigure || (tag != kTotalLoss && !IsLooseMap(tag) && !IsStrictMap(tag))) return;
        if (ThinnedCurve* curve = CurveOf(tag, scoring_)) curve->Add(step, value);
      });
  return {PointsOf(training_), PointsOf(scoring_), has_training && has_scoring};
}

}  // namespace boxwright::report
