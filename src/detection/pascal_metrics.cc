#include "detection/pascal_metrics.h"

#include <algorithm>
#include <array>
#include <functional>
#include <numeric>
#include <set>

#include "detection/scoring.h"

namespace boxwright {
namespace {

float ShareInside(const Box& box, const Box& group) { return IntersectionArea(box, group) / box.area(); }

// The row of the object that the box overlaps most, if that is enough.
std::optional<int> Closest(const Box& box, std::span<const Object> objects,
                           float (*measure)(const Box&, const Box&)) {
  std::optional<int> closest;
  float best = 0;
  for (int row = 0; row < objects.size(); ++row) {
    const float overlap = measure(box, objects[row].box);
    if (overlap >= 0.5F && overlap > best) {
      best = overlap;
      closest = row;
    }
  }
  return closest;
}

}  // namespace

PascalEvaluator::PascalEvaluator(const LabelMap& labels, Rules rules) : rules_(rules) {
  for (const int id : labels.ClassIds()) classes_[id].name = labels.NameOf(id);
}

void PascalEvaluator::AddImage(std::span<const Object> objects, std::span<const Detection> detections,
                               std::span<const int> verified) {
  for (const auto& [id, of_class] : GroupByClass(objects, detections)) {
    const auto found = classes_.find(id);
    const bool is_verified = !of_class.objects.empty() || std::ranges::contains(verified, id);
    if (found == classes_.end() || (rules_ == Rules::kOpenImagesChallenge && !is_verified)) continue;
    AddClass(of_class.objects, of_class.detections, found->second);
  }
}

void PascalEvaluator::AddClass(std::span<const Object> objects, std::span<const Detection> detections,
                               ClassRecord& record) const {
  const bool groups_count = rules_ == Rules::kOpenImagesChallenge;
  const bool is_open_images = groups_count || rules_ == Rules::kOpenImagesV2;
  std::vector<Object> singles;
  std::vector<Object> groups;
  for (Object object : objects) {
    object.is_difficult = object.is_difficult && !is_open_images;
    (is_open_images && object.is_group_of ? groups : singles).push_back(object);
  }
  record.boxes += std::ranges::count(singles, false, &Object::is_difficult);
  if (groups_count) record.boxes += std::ssize(groups);

  std::set<int> taken_singles;
  std::set<int> taken_groups;
  for (const Detection& detection : detections) {
    if (!(detection.box.height() > 0 && detection.box.width() > 0)) continue;
    const std::optional<int> single = Closest(detection.box, singles, IntersectionOverUnion);
    if (single && singles[*single].is_difficult) continue;
    const bool hit = single && taken_singles.insert(*single).second;
    const std::optional<int> group = hit ? std::nullopt : Closest(detection.box, groups, ShareInside);
    if (!group) {
      record.outcomes.push_back({detection.score, hit});
    } else if (groups_count && taken_groups.insert(*group).second) {
      record.outcomes.push_back({detection.score, true});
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

std::vector<Metric> PascalEvaluator::Scores() const {
  constexpr std::array kPrefixes = {"PascalBoxes_", "WeightedPascalBoxes_", "OpenImagesV2_",
                                    "OpenImagesDetectionChallenge_"};
  const std::string prefix = kPrefixes.at(static_cast<int>(rules_));
  const bool weighted = rules_ == Rules::kWeighted;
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
