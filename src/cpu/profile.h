#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "base/stopwatch.h"

namespace boxwright::cpu {

struct Cost {
  double seconds = 0;
  double operations = 0;  // Those of direct convolutions, however many were really done.
};

struct LayerCost {
  Cost forward;
  Cost backward;      // With any recomputing.
  int64_t bytes = 0;  // Of its outputs, in its largest pass.
};

struct PhaseCost : Cost {
  double wide_seconds = 0;    // In loops of Profile::kManyPieces or more.
  double narrow_seconds = 0;  // In other loops of more than one piece. The rest is serial.
  int64_t bytes = 0;          // The most of the arena that it used.
};

// Where the time and memory of a command went.
class Profile {
 public:
  static constexpr int64_t kManyPieces = 64;

  // While one lives, time goes to its name and to no phase around it. With no profile it does nothing.
  class Phase {
   public:
    Phase(Profile* profile, std::string_view name);
    Phase(const Phase&) = delete;
    Phase& operator=(const Phase&) = delete;
    ~Phase();

   private:
    Profile* profile_;
    PhaseCost* outer_ = nullptr;
  };

  // The innermost. Outside every phase, costs go to one that is not reported.
  PhaseCost& current() { return current_ != nullptr ? *current_ : unreported_; }
  void AddLoop(int64_t pieces, double seconds);

  std::map<std::string, LayerCost> layers;
  std::map<std::string, PhaseCost, std::less<>> phases;
  double peak = 0;  // Operations a second, on all threads.

 private:
  // Returns the one before.
  PhaseCost* Enter(PhaseCost* phase);

  PhaseCost* current_ = nullptr;
  PhaseCost unreported_;
  Stopwatch since_entering_;
};

}  // namespace boxwright::cpu
