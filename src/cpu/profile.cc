#include "cpu/profile.h"

#include <utility>

namespace boxwright::cpu {

Profile::Phase::Phase(Profile* profile, std::string_view name) : profile_(profile) {
  if (profile_ != nullptr) outer_ = profile_->Enter(&profile_->phases[std::string(name)]);
}

Profile::Phase::~Phase() {
  if (profile_ != nullptr) profile_->Enter(outer_);
}

void Profile::AddLoop(int64_t pieces, double seconds) {
  if (pieces > 1) (pieces >= kManyPieces ? current().wide_seconds : current().narrow_seconds) += seconds;
}

PhaseCost* Profile::Enter(PhaseCost* phase) {
  current().seconds += std::exchange(since_entering_, {}).Seconds();
  return std::exchange(current_, phase);
}

}  // namespace boxwright::cpu
