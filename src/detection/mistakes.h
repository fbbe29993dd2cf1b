#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "detection/box.h"

// What a detector got right and wrong in one photo, at any score threshold.
namespace boxwright {

// Thresholds go by hundredths: level 30 keeps the scores of 0.30 and more.
inline constexpr int kLevels = 100;
inline float ThresholdOf(int level) { return static_cast<float>(level) / kLevels; }
// The highest level that keeps a score. 0 if it is below 0.01, or not a number.
int LevelOf(float score);

enum class Verdict { kRight, kMissed, kFalseAlarm, kWrongClass, kBadlyPlaced };
inline constexpr int kVerdicts = 5;

// A missed object has no detection, and a false alarm no object.
struct MarkedBox {
  Verdict verdict = Verdict::kRight;
  std::optional<Object> object;
  std::optional<Detection> detection;
};

// A photo's detections, each tied to the object that it was meant for. They choose in the order of their
// scores, so one pairing serves every threshold.
//
// Hits are COCO's at an overlap of 0.5: crowds are left out, with the detections inside them. A detection
// that is no hit takes a free object of another class at 0.5, or else one of its own at 0.1. That is one
// mistake, until a lower threshold lets in a hit on the object and leaves this detection a false alarm.
class PairedBoxes {
 public:
  struct Pair {
    Detection detection;
    int level = 0;
    Verdict verdict = Verdict::kFalseAlarm;
    int object = 0;  // Its place in objects(), unless it is a false alarm.
  };

  PairedBoxes(std::span<const Object> objects, std::span<const Detection> detections);

  const std::vector<Object>& objects() const { return objects_; }
  const std::vector<Pair>& pairs() const { return pairs_; }
  // The highest level at which an object is found; 0 if there is none.
  int FoundAt(int object) const { return found_at_[object]; }

  // For a level from 1: the detections, best first, and then the missed objects.
  std::vector<MarkedBox> Marks(int level) const;
  // How many marks of each level from 1 are not right.
  std::array<int, kLevels> MistakesByLevel() const;

 private:
  std::vector<Object> objects_;
  std::vector<int> found_at_;
  std::vector<Pair> pairs_;
};

}  // namespace boxwright
