#pragma once

#include <atomic>
#include <optional>

namespace boxwright::gcs {

// How long a failing request is repeated. A run that is under way has more to lose than one that starts.
class Patience {
 public:
  // The process's.
  static Patience& Get();

  double Seconds() const;
  bool was_answered() const { return was_answered_; }

  void NoteAnswer();
  // Until the next answer, requests are not repeated: a command would otherwise wait anew for each file.
  void NoteOutage() { is_down_ = true; }
  // The process is ending.
  void GiveUp() { has_given_up_ = true; }
  void SetStopCheck(bool (*is_stopping)()) { is_stopping_ = is_stopping; }
  // BOXWRIGHT_RETRY_SECONDS, before the first request.
  void ReadSetting();

 private:
  std::optional<double> setting_;
  std::atomic<bool> was_answered_ = false;
  std::atomic<bool> is_down_ = false;
  std::atomic<bool> has_given_up_ = false;
  std::atomic<bool (*)()> is_stopping_ = nullptr;
};

}  // namespace boxwright::gcs
