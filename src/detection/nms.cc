#include "detection/nms.h"

#include <algorithm>
#include <climits>
#include <optional>
#include <tuple>

#include "base/error.h"
#include "detection/suppressor.h"

namespace boxwright {
namespace {

struct Candidate {
  float score = 0;
  int group = 0;  // Candidates suppress one another within a group: a class, or all classes.
  int anchor = 0;
  int class_index = 0;

  // The better one is the lesser.
  bool operator<(const Candidate& other) const {
    return std::tie(other.score, group, anchor) < std::tie(score, other.group, other.anchor);
  }
};

// Keeps the best `count` of what it is offered, in time linear in the offers.
class Shortlist {
 public:
  Shortlist(size_t count, float lowest_score) : count_(count), worst_{lowest_score, INT_MAX} {}

  // Only what is better than this has a chance.
  const Candidate& worst() const { return worst_; }

  void Offer(const Candidate& candidate) {
    candidates_.push_back(candidate);
    if (candidates_.size() == 2 * count_) Trim();
  }

  std::vector<Candidate> Sorted() && {
    if (candidates_.size() > count_) Trim();
    std::sort(candidates_.begin(), candidates_.end());
    return std::move(candidates_);
  }

 private:
  void Trim() {
    const auto last = candidates_.begin() + static_cast<std::ptrdiff_t>(count_) - 1;
    std::nth_element(candidates_.begin(), last, candidates_.end());
    worst_ = *last;
    candidates_.resize(count_);
  }

  size_t count_;
  Candidate worst_;
  std::vector<Candidate> candidates_;
};

// Counts rather than searches, so that it is vectorised. It dismisses nearly every anchor.
bool AnyPasses(std::span<const float> scores, float bar, bool ties_count) {
  int count = 0;
  if (ties_count) {
    for (const float score : scores) count += static_cast<int>(score >= bar);
  } else {
    for (const float score : scores) count += static_cast<int>(score > bar);
  }
  return count > 0;
}

// Goes through all classes at once, best score first. That gives what suppressing each class and then
// sorting gives, but can stop at the last detection wanted, having sorted only a shortlist.
class Selection {
 public:
  Selection(const NmsSettings& settings, std::span<const Box> boxes, const ClassScores& scores)
      : settings_(settings),
        boxes_(boxes),
        scores_(scores),
        anchors_(scores.values.size() / scores.columns),
        classes_(scores.columns - scores.first_class_column),
        group_limit_(settings.class_agnostic ? settings.max_total_detections
                                             : settings.max_detections_per_class),
        groups_(settings.class_agnostic ? 1 : classes_, Suppressor(settings.iou_threshold)) {
    Require(boxes.size() == anchors_ || boxes.size() == anchors_ * classes_,
            "suppression needs a box for each anchor, or for each anchor and class");
  }

  std::vector<Detection> Run(const Box& window) {
    constexpr size_t kGrowth = 8;
    std::vector<Detection> detections;
    std::optional<Candidate> last;
    for (size_t count = kGrowth * settings_.max_total_detections; count > 0; count *= kGrowth) {
      const std::vector<Candidate> candidates = BestAfter(last, count);
      for (const Candidate& candidate : candidates) {
        if (IsFull(candidate.group) || !groups_[candidate.group].Keep(BoxOf(candidate))) continue;
        const Box box = Clip(BoxOf(candidate), window);
        if (!(box.area() > 0)) continue;
        detections.push_back({settings_.change_coordinate_frame ? RelativeTo(box, window) : box,
                              candidate.class_index + 1, candidate.score, candidate.anchor});
        if (detections.size() == settings_.max_total_detections) return detections;
      }
      if (candidates.size() < count) break;
      last = candidates.back();
    }
    return detections;
  }

 private:
  bool IsFull(int group) const { return groups_[group].kept() >= group_limit_; }

  const Box& BoxOf(const Candidate& candidate) const {
    const size_t anchor = candidate.anchor;
    return boxes_[boxes_.size() == anchors_ ? anchor : anchor * classes_ + candidate.class_index];
  }

  std::vector<Candidate> BestAfter(const std::optional<Candidate>& last, size_t count) const {
    // As in the original, a negative score is never a detection, whatever the threshold.
    Shortlist shortlist(count, 0);
    const auto consider = [&](const Candidate& candidate) {
      if (candidate < shortlist.worst() && candidate.score > settings_.score_threshold &&
          !IsFull(candidate.group) && (!last || *last < candidate)) {
        shortlist.Offer(candidate);
      }
    };
    for (int anchor = 0; anchor < anchors_; ++anchor) {
      const float* row =
          &scores_.values[static_cast<size_t>(anchor) * scores_.columns + scores_.first_class_column];
      const Candidate& worst = shortlist.worst();
      // A later anchor wins a tie only in an earlier group.
      const bool ties_count = worst.group > 0 && worst.score > settings_.score_threshold;
      const float bar = std::max(worst.score, settings_.score_threshold);
      if (!AnyPasses({row, row + classes_}, bar, ties_count)) continue;
      if (settings_.class_agnostic) {
        const auto best = static_cast<int>(std::max_element(row, row + classes_) - row);
        consider({row[best], 0, anchor, best});
      } else {
        for (int i = 0; i < classes_; ++i) {
          if (row[i] >= bar) consider({row[i], i, anchor, i});
        }
      }
    }
    return std::move(shortlist).Sorted();
  }

  const NmsSettings& settings_;
  std::span<const Box> boxes_;
  const ClassScores& scores_;
  size_t anchors_;
  int classes_;
  int group_limit_;
  std::vector<Suppressor> groups_;
};

}  // namespace

std::vector<Detection> SuppressNonMaxima(const NmsSettings& settings, std::span<const Box> boxes,
                                         const ClassScores& scores, const Box& clip_window) {
  Require(scores.first_class_column < scores.columns, "suppression needs at least one class");
  return Selection(settings, boxes, scores).Run(clip_window);
}

}  // namespace boxwright
