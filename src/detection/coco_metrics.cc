#include "detection/coco_metrics.h"

#include <algorithm>
#include <functional>
#include <string_view>

#include "detection/scoring.h"

namespace boxwright {
namespace {

constexpr int kThresholds = 10;
constexpr int kMaxDetections = 100;
constexpr int kRecallPoints = 101;

enum SizeRange { kAll, kSmall, kMedium, kLarge };

// Both ends belong to a range.
bool InRange(double area, int range) {
  constexpr std::array<double, 4> kLowest = {0, 0, 32 * 32, 96 * 96};
  constexpr std::array<double, 4> kHighest = {1e10, 32 * 32, 96 * 96, 1e10};
  return area >= kLowest[range] && area <= kHighest[range];
}

// Rounded as in pycocotools, since an overlap can fall exactly on one.
double Threshold(int index) { return index == kThresholds - 1 ? 0.95 : 0.5 + index * ((0.95 - 0.5) / 9); }

// pycocotools is given a corner and a size in f32, and goes on in f64.
double AreaOf(const Box& box) { return double{box.height()} * box.width(); }

double SharedLength(double a_start, double a_length, double b_start, double b_length) {
  return std::min(a_start + a_length, b_start + b_length) - std::max(a_start, b_start);
}

double Overlap(const Box& detected, const Object& object) {
  const Box& box = object.box;
  const double height = SharedLength(detected.ymin, detected.height(), box.ymin, box.height());
  const double width = SharedLength(detected.xmin, detected.width(), box.xmin, box.width());
  if (!(height > 0 && width > 0)) return 0;
  const double shared = height * width;
  return shared / (object.is_crowd ? AreaOf(detected) : AreaOf(detected) + AreaOf(box) - shared);
}

bool Counts(const Object& object, int range) { return !object.is_crowd && InRange(object.box.area(), range); }

struct Neighbour {
  int row = 0;
  double overlap = 0;
};

// Prefers an object that counts, then the larger overlap, then the later row.
std::optional<int> Choose(std::span<const Neighbour> neighbours, std::span<const Object> objects,
                          std::span<const uint16_t> taken, int range, int threshold) {
  std::optional<int> chosen;
  std::pair<bool, double> best = {false, 0};
  for (const auto& [row, overlap] : neighbours) {
    if (overlap < Threshold(threshold) || (taken[row] >> threshold & 1) != 0) continue;
    const std::pair merit = {Counts(objects[row], range), overlap};
    if (merit < best) continue;
    best = merit;
    chosen = row;
  }
  return chosen;
}

// The mean of the envelope at recalls 0, 0.01, ..., 1.
double SampleEnvelope(std::span<const double> envelope, double boxes) {
  double sum = 0;
  size_t hit = 0;
  for (int point = 0; point < kRecallPoints; ++point) {
    while (hit < envelope.size() && static_cast<double>(hit + 1) / boxes < point * 0.01) ++hit;
    if (hit < envelope.size()) sum += envelope[hit];
  }
  return sum / kRecallPoints;
}

// Of one class in one range of sizes.
struct Figures {
  std::optional<double> precision, precision_50, precision_75, recall_1, recall_10, recall_100;
};

template <typename Outcome>
Figures Summarise(const std::vector<Outcome>& ranked, int64_t box_count, int range) {
  if (box_count == 0) return {};
  const auto boxes = static_cast<double>(box_count);
  std::array<PrecisionCurve, kThresholds> curves;
  double hits_1 = 0;
  double hits_10 = 0;
  double hits_100 = 0;
  // Most detections miss at every threshold, and are counted for all the curves at once.
  int64_t misses = 0;
  for (const Outcome& outcome : ranked) {
    if (outcome.hit[range] == 0 && (outcome.ignored[range] == 0 || outcome.ignored[range] == UINT16_MAX)) {
      misses += outcome.ignored[range] == 0 ? 1 : 0;
      continue;
    }
    for (PrecisionCurve& curve : curves) curve.AddMisses(misses);
    misses = 0;
    int hits = 0;
    for (int t = 0; t < kThresholds; ++t) {
      const int hit = outcome.hit[range] >> t & 1;
      if ((outcome.ignored[range] >> t & 1) == 0) curves[t].Add(hit != 0);
      hits += hit;
    }
    if (outcome.rank < 1) hits_1 += hits;
    if (outcome.rank < 10) hits_10 += hits;
    hits_100 += hits;
  }
  std::array<double, kThresholds> precisions = {};
  MeanOfKnown precision;
  for (int t = 0; t < kThresholds; ++t) {
    precisions[t] = SampleEnvelope(std::move(curves[t]).Envelope(), boxes);
    precision.Add(precisions[t]);
  }
  const double chances = boxes * kThresholds;
  return {precision.value(), precisions[0],     precisions[5],
          hits_1 / chances,  hits_10 / chances, hits_100 / chances};
}

struct Summary {
  std::string_view tag;
  SizeRange range;
  std::optional<double> Figures::* figure;
};

constexpr std::array<Summary, 12> kSummaries = {{
    {"Precision/mAP", kAll, &Figures::precision},
    {"Precision/mAP@.50IOU", kAll, &Figures::precision_50},
    {"Precision/mAP@.75IOU", kAll, &Figures::precision_75},
    {"Precision/mAP (small)", kSmall, &Figures::precision},
    {"Precision/mAP (medium)", kMedium, &Figures::precision},
    {"Precision/mAP (large)", kLarge, &Figures::precision},
    {"Recall/AR@1", kAll, &Figures::recall_1},
    {"Recall/AR@10", kAll, &Figures::recall_10},
    {"Recall/AR@100", kAll, &Figures::recall_100},
    {"Recall/AR@100 (small)", kSmall, &Figures::recall_100},
    {"Recall/AR@100 (medium)", kMedium, &Figures::recall_100},
    {"Recall/AR@100 (large)", kLarge, &Figures::recall_100},
}};

}  // namespace

CocoEvaluator::CocoEvaluator(std::span<const int> class_ids) {
  for (const int id : class_ids) classes_.try_emplace(id);
}

void CocoEvaluator::AddImage(std::span<const Object> objects, std::span<const Detection> detections) {
  for (const auto& [id, group] : GroupByClass(objects, detections)) {
    const auto record = classes_.find(id);
    if (record != classes_.end()) AddClass(group.objects, group.detections, record->second);
  }
}

void CocoEvaluator::AddClass(std::span<const Object> objects, std::span<const Detection> detections,
                             ClassRecord& record) {
  // For each object, a mask of the thresholds at which a detection has claimed it.
  std::array<std::vector<uint16_t>, kSizeRanges> taken;
  for (int range = 0; range < kSizeRanges; ++range) {
    taken[range].resize(objects.size());
    record.boxes[range] +=
        std::ranges::count_if(objects, [&](const Object& object) { return Counts(object, range); });
  }
  std::vector<Neighbour> neighbours;
  for (int rank = 0; rank < std::min<size_t>(detections.size(), kMaxDetections); ++rank) {
    const Box& box = detections[rank].box;
    neighbours.clear();
    double closest = 0;
    for (int row = 0; row < objects.size(); ++row) {
      const double overlap = Overlap(box, objects[row]);
      if (overlap >= Threshold(0)) neighbours.push_back({row, overlap});
      closest = std::max(closest, overlap);
    }
    Outcome outcome = {detections[rank].score, rank};
    for (int range = 0; range < kSizeRanges; ++range) {
      for (int t = 0; t < kThresholds && Threshold(t) <= closest; ++t) {
        const auto bit = static_cast<uint16_t>(1 << t);
        if (const std::optional<int> row = Choose(neighbours, objects, taken[range], range, t)) {
          (Counts(objects[*row], range) ? outcome.hit : outcome.ignored)[range] |= bit;
          if (!objects[*row].is_crowd) taken[range][*row] |= bit;
        }
      }
      // A miss counts only in the range of its own size.
      if (!InRange(AreaOf(box), range)) outcome.ignored[range] = ~outcome.hit[range];
    }
    record.outcomes.push_back(outcome);
  }
}

CocoScores CocoEvaluator::Scores() const {
  CocoScores scores;
  std::array<MeanOfKnown, kSummaries.size()> means;
  for (const auto& [id, record] : classes_) {
    std::vector<Outcome> ranked = record.outcomes;
    std::ranges::stable_sort(ranked, std::greater(), &Outcome::score);
    std::array<Figures, kSizeRanges> figures;
    for (int range = 0; range < kSizeRanges; ++range)
      figures[range] = Summarise(ranked, record.boxes[range], range);
    for (int i = 0; i < kSummaries.size(); ++i)
      means[i].Add(figures[kSummaries[i].range].*kSummaries[i].figure);
    const Figures& all = figures[kAll];
    scores.per_class.push_back({id, record.boxes[kAll], all.precision, all.precision_50, all.recall_100});
  }
  for (int i = 0; i < kSummaries.size(); ++i) {
    scores.metrics.push_back({"DetectionBoxes_" + std::string(kSummaries[i].tag), means[i].value()});
  }
  return scores;
}

}  // namespace boxwright
