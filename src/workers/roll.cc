#include "workers/roll.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <span>
#include <utility>

#include "workers/sockets.h"

namespace boxwright {
namespace {

// Enough silence to pass a worker over, or to blame it once a connection has broken.
constexpr double kBriefSilence = 3;
constexpr size_t kMostNamed = 8;
constexpr const char* kClosed = "its connection has closed, so it was killed, or it crashed";
constexpr const char* kRestart = "Start all the workers again: the run goes on from its last checkpoint.";

Finding Failure(std::string code, std::string where, std::string message, std::string fix) {
  return {Severity::kError, std::move(code), std::move(where), std::move(message), std::move(fix)};
}

}  // namespace

Roll::Roll(Cluster cluster, std::string token, std::string build, double patience)
    : cluster_(std::move(cluster)), patience_(patience), notes_(cluster_.size), silent_ticks_(cluster_.size) {
  own() = {.token = std::move(token), .build = std::move(build), .size = cluster_.size};
  if (is_primary()) CallTheRoll();
}

void Roll::Hear(int rank, Note note) {
  if (rank == cluster_.rank) return HearEcho(note);
  if (note.token.empty() || (has_begun_ && note.token != notes_[rank].token)) return;
  if (note.beat != notes_[rank].beat) silent_ticks_[rank] = 0;
  notes_[rank] = std::move(note);
  if (!is_primary()) return HearPrimary(primary());
  Follow(rank, notes_[rank]);
  if (!has_begun_) CallTheRoll();
}

void Roll::Follow(int rank, const Note& note) {
  own().stops |= note.stops;
  if (note.failure.empty()) return;
  Findings failure = note.failure;
  if (!failure.front().code.starts_with("worker")) {
    failure.insert(failure.begin(), Failure("worker-failed", cluster_.NameOf(rank),
                                            "it failed as follows, and the others stop with it", ""));
  }
  Fail(std::move(failure));
}

void Roll::HearPrimary(const Note& note) {
  const bool is_full = std::ssize(note.members) > cluster_.rank;
  is_welcome_ = !is_full || note.members[cluster_.rank] == own().token;
  obstacle_ = is_welcome_ ? "" : "its job has begun with another process of this rank";
  if (!is_welcome_) return;
  const auto compare = [&](std::string_view what, const auto& ours, const auto& its) {
    if (ours == its) return;
    Fail({Failure("workers-disagree", cluster_.NameOf(cluster_.rank),
                  fmt::format("{} is {}, and the primary's is {}", what, ours, its),
                  "Start the same Boxwright, with the same cluster, on every machine.")});
  };
  compare("its Boxwright", own().build, note.build);
  compare("its number of workers", own().size, note.size);
  has_begun_ = is_full;
  Follow(0, note);
}

// A process that was started again finds its forerunner's note, which then no longer changes.
void Roll::HearEcho(const Note& note) {
  constexpr int kMostOverwritten = 3;
  const bool is_new = note.token != echo_.token || note.beat != echo_.beat;
  echo_ = note;
  if (has_begun_ || !is_new || note.token.empty() || note.token == own().token) return;
  if (++overwritten_ < kMostOverwritten) return;
  Fail({Failure("workers-disagree", cluster_.NameOf(cluster_.rank), "two processes have this rank",
                fmt::format("See that each has a rank of its own, which comes from {}.",
                            cluster_.hosts.empty() ? "RANK" : cluster_.source))});
}

bool Roll::IsPresent(int rank) const {
  return !notes_[rank].token.empty() && !notes_[rank].has_left && Silence(rank) < kBriefSilence;
}

void Roll::CallTheRoll() {
  own().awaited.clear();
  for (int rank = 1; rank < cluster_.size; ++rank) {
    if (!IsPresent(rank)) own().awaited.push_back(rank);
  }
  has_begun_ = own().awaited.empty() && own().failure.empty();
  if (!has_begun_) return;
  for (const Note& note : notes_) own().members.push_back(note.token);
}

void Roll::Tick() {
  for (int& ticks : silent_ticks_) ++ticks;
  if (!has_begun_ || primary().is_done) return;
  JudgeSilence();
  if (is_primary()) JudgeProgress();
}

int Roll::MostSilent() const {
  if (!is_primary()) return 0;
  return static_cast<int>(std::max_element(silent_ticks_.begin() + 1, silent_ticks_.end()) -
                          silent_ticks_.begin());
}

void Roll::JudgeSilence() {
  const int rank = MostSilent();
  const bool is_broken = std::ranges::any_of(notes_, &Note::is_cut_off);
  if (Silence(rank) >= patience_) {
    Lose(rank,
         fmt::format("it has been silent for {:g} s, so it was killed, or its machine or network is down",
                     patience_));
  } else if (is_broken && Silence(rank) >= kBriefSilence) {
    Lose(rank, kClosed);
  }
}

// All can reach the primary's board, but that proves nothing of the links between them.
void Roll::JudgeProgress() {
  const bool all_wait = std::ranges::none_of(notes_, [](const Note& note) { return note.waits_in == 0; });
  const bool has_moved = std::exchange(waited_in_, own().waits_in) != own().waits_in;
  stuck_ticks_ = all_wait && !has_moved ? stuck_ticks_ + 1 : 0;
  if (kTickSeconds * stuck_ticks_ < patience_ || Silence(MostSilent()) >= patience_ / 2) return;
  Fail({Failure(
      "worker-unreachable", cluster_.source,
      fmt::format("all the workers are alive, but for {:g} s nothing has passed between them", patience_),
      "Let every worker reach every other, on any TCP port.")});
}

void Roll::LoseBoard(const std::string& reason) {
  obstacle_ = reason;
  is_welcome_ = false;
  overwritten_ = 0;
  if (!has_begun_) {
    notes_[0] = {};
  } else if (!primary().is_done) {
    Lose(0, kClosed);
  }
}

void Roll::Fail(Findings failure) {
  if (own().failure.empty()) own().failure = std::move(failure);
}

void Roll::Lose(int rank, const std::string& how) {
  Fail({Failure("worker-lost", cluster_.NameOf(rank), how, kRestart)});
}

std::string Roll::Awaited() const {
  if (!is_primary() && !is_welcome_) {
    return fmt::format("{} on port {}{}{}", cluster_.NameOf(0), cluster_.port, obstacle_.empty() ? "" : ": ",
                       obstacle_);
  }
  std::vector<std::string> names;
  for (const int rank : primary().awaited) {
    if (rank != cluster_.rank && rank > 0 && rank < cluster_.size) names.push_back(cluster_.NameOf(rank));
  }
  if (names.empty()) return cluster_.NameOf(0);
  if (const size_t count = names.size(); count > kMostNamed) {
    names.resize(kMostNamed);
    names.push_back(fmt::format("and {} more", count - kMostNamed));
  }
  return fmt::to_string(fmt::join(names, ", "));
}

bool Roll::AreAllDone() const {
  return is_primary() ? std::ranges::all_of(std::span(notes_).subspan(1), &Note::is_done) : primary().is_done;
}

bool Roll::MayLeave() const {
  if (!is_primary()) {
    const bool is_heard = echo_.has_left && (own().failure.empty() || PrimaryKnowsFailure());
    return is_heard || !is_welcome_ || cluster_.rank >= primary().size || Silence(0) >= kBriefSilence;
  }
  for (int rank = 1; rank < cluster_.size; ++rank) {
    if (IsPresent(rank)) return false;
  }
  return true;
}

std::string Roll::FarAddress() const {
  for (const Note& note : std::span(notes_).subspan(1)) {
    if (!note.address.empty() && !IsLoopback(note.address)) return note.address;
  }
  return "";
}

}  // namespace boxwright
