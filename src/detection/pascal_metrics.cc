#include "detection/pascal_metrics.h"

#include <algorithm>
#include <functional>
#include <numeric>

#include "detection/scoring.h"

namespace boxwright {
namespace {

// The row of the object that the box overlaps most, if that is enough.
std::optional<int> Closest(const Box& box, std::span<const Object> objects) {
  std::optional<int> closest;
  float best = 0;
  for (int row = 0; row < objects.size(); ++row) {
    const float overlap = IntersectionOverUnion(box, objects[row].box);
    if (overlap >= 0.5F && overlap > best) {
      best = overlap;
      closest = row;
    }
  }
  return closest;
}

}  // namespace

PascalEvaluator::PascalEvaluator(const LabelMap& labels) {
  for (const int id : labels.ClassIds()) classes_[id].name = labels.NameOf(id);
}

void PascalEvaluator::AddImage(std::span<const Object> objects, std::span<const Detection> detections) {
  for (const auto& [id, group] : GroupByClass(objects, detections)) {
    const auto found = classes_.find(id);
    if (found == classes_.end()) continue;
    ClassRecord& record = found->second;
    record.boxes += std::ranges::count(group.objects, false, &Object::is_difficult);
    std::vector<bool> taken(group.objects.size());
    for (const Detection& detection : group.detections) {
      if (!(detection.box.height() > 0 && detection.box.width() > 0)) continue;
      const std::optional<int> row = Closest(detection.box, group.objects);
      if (row && group.objects[*row].is_difficult) continue;
      record.outcomes.push_back({detection.score, row && !taken[*row]});
      if (row) taken[*row] = true;
    }
  }
}

std::optional<double> PascalEvaluator::AveragePrecision(ClassRecord record) {
  if (record.boxes == 0) return std::nullopt;
  std::ranges::stable_sort(record.outcomes, std::greater(), &Outcome::score);
  PrecisionCurve curve;
  for (const Outcome& outcome : record.outcomes) curve.Add(outcome.hit);
  const std::vector<double> envelope = std::move(curve).Envelope();
  return std::accumulate(envelope.begin(), envelope.end(), 0.) / static_cast<double>(record.boxes);
}

std::vector<Metric> PascalEvaluator::Scores(Mean mean) const {
  const bool weighted = mean == Mean::kWeighted;
  const std::string prefix = weighted ? "WeightedPascalBoxes_" : "PascalBoxes_";
  std::vector<Metric> metrics = {{prefix + "Precision/mAP@0.5IOU"}};
  MeanOfKnown over_classes;
  ClassRecord pooled;
  for (const auto& [id, record] : classes_) {
    metrics.push_back({prefix + "PerformanceByCategory/AP@0.5IOU/" + record.name, AveragePrecision(record)});
    over_classes.Add(metrics.back().value);
    if (weighted && record.boxes > 0) {
      pooled.boxes += record.boxes;
      pooled.outcomes.insert(pooled.outcomes.end(), record.outcomes.begin(), record.outcomes.end());
    }
  }
  metrics.front().value = weighted ? AveragePrecision(std::move(pooled)) : over_classes.value();
  return metrics;
}

}  // namespace boxwright
