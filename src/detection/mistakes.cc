#include "detection/mistakes.h"

#include <algorithm>
#include <functional>
#include <iterator>
#include <numeric>
#include <ranges>

namespace boxwright {
namespace {

constexpr float kHitOverlap = 0.5F;
constexpr float kNearOverlap = 0.1F;

// The eligible object with the largest overlap, if that is at least `least`. As in COCO, the later wins a
// tie.
std::optional<int> Closest(const Box& box, std::span<const Object> objects, float least,
                           const auto& is_eligible) {
  std::optional<int> closest;
  for (int i = 0; i < std::ssize(objects); ++i) {
    if (!is_eligible(i)) continue;
    if (const float overlap = IntersectionOverUnion(box, objects[i].box); overlap >= least) {
      least = overlap;
      closest = i;
    }
  }
  return closest;
}

bool IsInCrowd(const Detection& detection, std::span<const Object> objects) {
  return std::ranges::any_of(objects, [&](const Object& object) {
    return object.is_crowd && object.class_id == detection.class_id &&
           IntersectionArea(detection.box, object.box) / detection.box.area() >= kHitOverlap;
  });
}

}  // namespace

int LevelOf(float score) {
  const auto levels = std::views::iota(1, kLevels);
  const auto keeps = [&](int level) { return score >= ThresholdOf(level); };
  return static_cast<int>(std::ranges::partition_point(levels, keeps) - levels.begin());
}

PairedBoxes::PairedBoxes(std::span<const Object> objects, std::span<const Detection> detections) {
  std::ranges::remove_copy_if(objects, std::back_inserter(objects_), &Object::is_crowd);
  found_at_.resize(objects_.size());
  std::vector<Detection> ranked;
  std::ranges::copy_if(detections, std::back_inserter(ranked),
                       [](const Detection& detection) { return detection.score >= ThresholdOf(1); });
  std::ranges::stable_sort(ranked, std::greater(), &Detection::score);

  pairs_.reserve(ranked.size());
  std::vector<bool> taken(objects_.size());
  for (const Detection& detection : ranked) {
    const int level = LevelOf(detection.score);
    const auto is_alike = [&](int i) { return objects_[i].class_id == detection.class_id; };
    const auto pair_up = [&](Verdict verdict, float least, const auto& is_eligible) {
      const std::optional<int> object = Closest(detection.box, objects_, least, is_eligible);
      if (!object) return false;
      pairs_.push_back({detection, level, verdict, *object});
      taken[*object] = true;
      if (verdict == Verdict::kRight) found_at_[*object] = level;
      return true;
    };
    if (pair_up(Verdict::kRight, kHitOverlap, [&](int i) { return found_at_[i] == 0 && is_alike(i); }) ||
        IsInCrowd(detection, objects) ||
        pair_up(Verdict::kWrongClass, kHitOverlap, [&](int i) { return !taken[i] && !is_alike(i); }) ||
        pair_up(Verdict::kBadlyPlaced, kNearOverlap, [&](int i) { return !taken[i] && is_alike(i); })) {
      continue;
    }
    pairs_.push_back({detection, level});
  }
}

std::vector<MarkedBox> PairedBoxes::Marks(int level) const {
  std::vector<MarkedBox> marks;
  std::vector<bool> marked(objects_.size());
  for (const Pair& pair : pairs_) {
    if (pair.level < level) break;
    if (pair.verdict == Verdict::kFalseAlarm ||
        (pair.verdict != Verdict::kRight && found_at_[pair.object] >= level)) {
      marks.push_back({Verdict::kFalseAlarm, std::nullopt, pair.detection});
    } else {
      marks.push_back({pair.verdict, objects_[pair.object], pair.detection});
      marked[pair.object] = true;
    }
  }
  for (size_t i = 0; i < objects_.size(); ++i) {
    if (!marked[i]) marks.push_back({Verdict::kMissed, objects_[i]});
  }
  return marks;
}

std::array<int, kLevels> PairedBoxes::MistakesByLevel() const {
  // First, how the count changes as the threshold falls to each level.
  std::array<int, kLevels> counts = {};
  counts.back() = static_cast<int>(objects_.size());
  for (const Pair& pair : pairs_) {
    if (pair.verdict == Verdict::kRight) {
      --counts[pair.level];
    } else {
      ++counts[pair.verdict == Verdict::kFalseAlarm ? pair.level : found_at_[pair.object]];
    }
  }
  std::partial_sum(counts.rbegin(), counts.rend(), counts.rbegin());
  return counts;
}

}  // namespace boxwright
