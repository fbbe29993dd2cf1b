#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "detection/mistakes.h"

// What a detector got right and wrong in all its photos: the figures that depend on a score threshold.
namespace boxwright {

// How the detections of a class, or of all classes, fare at each level from 1.
struct Counts {
  int64_t objects = 0;
  std::array<int32_t, kLevels> detections = {};
  std::array<int32_t, kLevels> hits = {};

  // None without detections, or without objects.
  std::optional<double> Precision(int level) const;
  std::optional<double> Recall(int level) const;
  double F1(int level) const;
  // Where F1 is highest, and the middle if that is a stretch of levels. None if nothing is ever found.
  std::optional<int> BestLevel() const;
};

// In a confusion matrix, the row of the false alarms and the column of the missed objects.
inline constexpr int kBackground = 0;

struct Review {
  // A badly placed box counts in both the background's row and its column.
  struct Cell {
    int labelled = kBackground;
    int detected = kBackground;
    int64_t count = 0;
  };
  struct Photo {
    int64_t position = 0;
    std::string where;
    std::vector<MarkedBox> marks;
  };

  Counts all;
  std::map<int, Counts> classes;  // Those with an object or a detection.
  // The best level of `all`, or else the lowest. What follows is at this level.
  int level = 1;
  std::array<int64_t, kVerdicts> verdicts = {};
  std::vector<Cell> confusion;  // Without the empty cells.
  std::vector<Photo> worst;     // By falling number of mistakes. Each has one at least.
};

// The best threshold is not known until the last photo, so it keeps what each would need.
class Reviewer {
 public:
  static constexpr int kWorstPhotos = 8;

  // Objects and detections of other classes are left out. The ids ascend.
  explicit Reviewer(std::vector<int> class_ids) : class_ids_(std::move(class_ids)) {}

  // About the most that it holds for photos with so many detections each.
  static int64_t Bytes(int64_t photos, int64_t detections);

  void AddImage(int64_t position, const std::string& where, std::vector<Object> objects,
                std::vector<Detection> detections);
  Review Finish() &&;

 private:
  struct Photo {
    int64_t position = 0;
    std::string where;
    PairedBoxes pairing;
  };
  struct Ranked {
    int mistakes = 0;
    std::shared_ptr<const Photo> photo;
  };
  // A detection of the wrong class or in the wrong place. It is one above `found_at`, up to its own level.
  struct NearMiss {
    int labelled = 0;
    int detected = 0;
    uint8_t found_at = 0;
    uint8_t level = 0;
  };

  void Rank(const std::shared_ptr<const Photo>& photo);
  void CountConfusion(Review& review) const;

  std::vector<int> class_ids_;
  std::map<int, Counts> classes_;  // Until Finish, a detection counts only at its own level.
  std::vector<NearMiss> near_misses_;
  std::array<std::vector<Ranked>, kLevels> worst_;
};

}  // namespace boxwright
