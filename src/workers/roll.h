#pragma once

#include <string>
#include <vector>

#include "workers/cluster.h"
#include "workers/note.h"

namespace boxwright {

// What one worker knows of the others from their notes, and what it makes of it. It touches no clock and no
// network. Time passes in ticks, so that a machine which was suspended does not blame the others.
class Roll {
 public:
  static constexpr double kTickSeconds = 0.1;

  // `patience` is the seconds of silence after which a worker is lost.
  Roll(Cluster cluster, std::string token, std::string build, double patience);

  Note& own() { return notes_[cluster_.rank]; }
  const Note& own() const { return notes_[cluster_.rank]; }
  const Note& primary() const { return notes_[0]; }
  // Whether all have come.
  bool has_begun() const { return has_begun_; }
  // Whether its note belongs on the board, which may be that of an earlier start of the job.
  bool is_welcome() const { return is_welcome_; }

  // The primary hears the others. They hear it, and their own notes as the board has them.
  void Hear(int rank, Note note);
  void Tick();
  // For a worker other than the primary.
  void LoseBoard(const std::string& reason);
  // Only the first failure counts. The primary's note tells it to all.
  void Fail(Findings failure);
  // For a worker whose end is known otherwise than by its silence.
  void Lose(int rank, const std::string& how);

  // "worker 2 (b) and worker 3 (c)", with the reason if one is known.
  std::string Awaited() const;
  bool AreAllDone() const;
  // Whether this worker's leaving, with its cause, is known to all whom it can be told.
  bool MayLeave() const;
  bool PrimaryKnowsFailure() const { return !primary().failure.empty(); }
  // The address of a worker on another machine, or "".
  std::string FarAddress() const;

 private:
  bool is_primary() const { return cluster_.rank == 0; }
  double Silence(int rank) const { return kTickSeconds * silent_ticks_[rank]; }
  bool IsPresent(int rank) const;
  int MostSilent() const;
  // Stops or fails if that worker does.
  void Follow(int rank, const Note& note);
  void HearPrimary(const Note& note);
  void HearEcho(const Note& note);
  void CallTheRoll();
  void JudgeSilence();
  void JudgeProgress();

  Cluster cluster_;
  double patience_;
  std::vector<Note> notes_;
  std::vector<int> silent_ticks_;
  bool has_begun_ = false;
  bool is_welcome_ = false;
  std::string obstacle_;  // Why the primary cannot be joined.
  Note echo_;
  int overwritten_ = 0;
  int64_t waited_in_ = 0;
  int stuck_ticks_ = 0;
};

}  // namespace boxwright
