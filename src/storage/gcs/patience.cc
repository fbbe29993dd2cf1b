#include "storage/gcs/patience.h"

#include <algorithm>

#include "storage/system/environment.h"

namespace boxwright::gcs {
namespace {

constexpr double kSecondsAtFirst = 10;
constexpr double kSecondsUnderWay = 180;
// Enough for the last save to outlast a passing fault.
constexpr double kSecondsWhenStopping = 4;

}  // namespace

Patience& Patience::Get() {
  static Patience patience;
  return patience;
}

double Patience::Seconds() const {
  if (is_down_ || has_given_up_) return 0;
  const double seconds = setting_.value_or(was_answered_ ? kSecondsUnderWay : kSecondsAtFirst);
  const auto is_stopping = is_stopping_.load();
  return is_stopping != nullptr && is_stopping() ? std::min(seconds, kSecondsWhenStopping) : seconds;
}

void Patience::NoteAnswer() {
  was_answered_ = true;
  is_down_ = false;
}

void Patience::ReadSetting() { setting_ = CountSetting("BOXWRIGHT_RETRY_SECONDS", 0); }

}  // namespace boxwright::gcs
