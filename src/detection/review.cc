#include "detection/review.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <utility>

namespace boxwright {
namespace {

std::optional<double> Share(int64_t part, int64_t whole) {
  return whole > 0 ? std::optional(static_cast<double>(part) / static_cast<double>(whole)) : std::nullopt;
}

void AddLevels(std::array<int32_t, kLevels>& own, std::array<int32_t, kLevels>& all) {
  std::partial_sum(own.rbegin(), own.rend(), own.rbegin());
  std::ranges::transform(own, all, all.begin(), std::plus());
}

}  // namespace

std::optional<double> Counts::Precision(int level) const {
  return Share(hits.at(level), detections.at(level));
}

std::optional<double> Counts::Recall(int level) const { return Share(hits.at(level), objects); }

double Counts::F1(int level) const {
  return 2 * Share(hits.at(level), objects + detections.at(level)).value_or(0);
}

std::optional<int> Counts::BestLevel() const {
  int first = 1;
  for (int level = 2; level < kLevels; ++level) {
    if (F1(level) > F1(first)) first = level;
  }
  if (hits[first] == 0) return std::nullopt;
  int last = first;
  while (last + 1 < kLevels && F1(last + 1) == F1(first)) ++last;
  return std::midpoint(first, last);
}

int64_t Reviewer::Bytes(int64_t photos, int64_t detections) {
  // A list takes up to three times its size while it grows. A photo is taken to have as many objects as
  // detections.
  constexpr int64_t kNearMissBytes = 3 * sizeof(NearMiss);
  constexpr int64_t kKeptBytes = sizeof(PairedBoxes::Pair) + sizeof(Object) + sizeof(int);
  return detections *
         (photos * kNearMissBytes + std::min<int64_t>(photos, kLevels * kWorstPhotos) * kKeptBytes);
}

void Reviewer::AddImage(int64_t position, const std::string& where, std::vector<Object> objects,
                        std::vector<Detection> detections) {
  const auto is_unknown = [&](const auto& one) {
    return !std::ranges::binary_search(class_ids_, one.class_id);
  };
  std::erase_if(objects, is_unknown);
  std::erase_if(detections, is_unknown);
  const auto photo = std::make_shared<const Photo>(position, where, PairedBoxes(objects, detections));
  const PairedBoxes& pairing = photo->pairing;
  for (const Object& object : pairing.objects()) ++classes_[object.class_id].objects;
  for (const auto& [detection, level, verdict, object] : pairing.pairs()) {
    Counts& counts = classes_[detection.class_id];
    ++counts.detections[level];
    if (verdict == Verdict::kRight) {
      ++counts.hits[level];
    } else if (verdict != Verdict::kFalseAlarm) {
      near_misses_.push_back({pairing.objects()[object].class_id, detection.class_id,
                              static_cast<uint8_t>(pairing.FoundAt(object)), static_cast<uint8_t>(level)});
    }
  }
  Rank(photo);
}

void Reviewer::Rank(const std::shared_ptr<const Photo>& photo) {
  const std::array<int, kLevels> mistakes = photo->pairing.MistakesByLevel();
  for (int level = 1; level < kLevels; ++level) {
    std::vector<Ranked>& worst = worst_[level];
    const auto place = std::ranges::upper_bound(worst, mistakes[level], std::greater(), &Ranked::mistakes);
    if (mistakes[level] == 0 || place - worst.begin() == kWorstPhotos) continue;
    worst.insert(place, {mistakes[level], photo});
    if (worst.size() > kWorstPhotos) worst.pop_back();
  }
}

Review Reviewer::Finish() && {
  Review review = {.classes = std::move(classes_)};
  for (auto& [id, counts] : review.classes) {
    review.all.objects += counts.objects;
    AddLevels(counts.detections, review.all.detections);
    AddLevels(counts.hits, review.all.hits);
  }
  review.level = review.all.BestLevel().value_or(1);
  CountConfusion(review);
  for (const auto& [mistakes, photo] : worst_[review.level])
    review.worst.push_back({photo->position, photo->where, photo->pairing.Marks(review.level)});
  return review;
}

void Reviewer::CountConfusion(Review& review) const {
  std::map<std::pair<int, int>, int64_t> cells;
  const auto count = [&](Verdict verdict, int labelled, int detected, int64_t more) {
    review.verdicts[static_cast<int>(verdict)] += more;
    cells[{labelled, detected}] += more;
  };
  for (const auto& [id, counts] : review.classes) {
    const int64_t hits = counts.hits[review.level];
    count(Verdict::kRight, id, id, hits);
    count(Verdict::kMissed, id, kBackground, counts.objects - hits);
    count(Verdict::kFalseAlarm, kBackground, id, counts.detections[review.level] - hits);
  }
  for (const auto& [labelled, detected, found_at, level] : near_misses_) {
    if (review.level <= found_at || review.level > level) continue;
    // It has been counted as a missed object and a false alarm.
    --review.verdicts[static_cast<int>(Verdict::kMissed)];
    --review.verdicts[static_cast<int>(Verdict::kFalseAlarm)];
    if (labelled == detected) {
      ++review.verdicts[static_cast<int>(Verdict::kBadlyPlaced)];
    } else {
      count(Verdict::kWrongClass, labelled, detected, 1);
      --cells[{labelled, kBackground}];
      --cells[{kBackground, detected}];
    }
  }
  for (const auto& [place, total] : cells) {
    if (total > 0) review.confusion.push_back({place.first, place.second, total});
  }
}

}  // namespace boxwright
