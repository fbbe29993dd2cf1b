#include "workers/team.h"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <random>
#include <utility>

#include "base/stopwatch.h"
#include "base/text.h"

namespace boxwright {
namespace {

// A piece passes in seconds on the slowest link worth using, which tells such a link from a dead one.
constexpr size_t kPieceBytes = 16 << 20;
// These are copied.
constexpr size_t kBroadcastBytes = 1 << 20;
constexpr double kSecondsBeforeSaying = 2;
constexpr double kSecondsBetweenSayings = 30;
constexpr double kSecondsToExplain = 8;
constexpr double kSecondsToLeave = 5;
// With the default timeout, it comes to less than a minute.
constexpr double kSecondsToNotice = 20;
constexpr std::string_view kStopped = "worker-stopped";

// Threads that are started meanwhile get no signals, so the SIGPIPE of a broken connection asks for no stop.
class WithoutSignals {
 public:
  WithoutSignals() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before_);
  }
  WithoutSignals(const WithoutSignals&) = delete;
  WithoutSignals& operator=(const WithoutSignals&) = delete;
  ~WithoutSignals() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

template <typename T>
void InPieces(std::span<T> values, size_t bytes, const std::function<void(std::span<T>)>& work) {
  const size_t count = bytes / sizeof(T);
  for (size_t done = 0; done < values.size(); done += count)
    work(values.subspan(done, std::min(count, values.size() - done)));
}

}  // namespace

Team::Team(const Transport& transport, Setup setup, Observer& observer)
    : transport_(&transport), setup_(std::move(setup)), observer_(&observer) {
  std::optional<Listener> listener;
  if (is_primary()) {
    listener = Listen(cluster());
    setup_.cluster.port = listener->port;
    if (cluster().is_local) local_workers_.emplace(cluster(), setup_.words);
  }
  std::random_device random;
  shared_ = std::make_shared<SharedRoll>(Roll(cluster(), fmt::format("{:x}{:x}", random(), random()),
                                              setup_.build, setup_.options.timeout_seconds));
  if (const WithoutSignals shield; listener) {
    StartPrimarysCourier(transport, cluster(), *std::move(listener), shared_);
  } else {
    StartWorkersCourier(transport, cluster(), shared_);
  }
  watch_ = std::jthread([this](const std::stop_token& stop) { Watch(stop); });
}

void Team::Watch(const std::stop_token& stop) {
  for (double unnoticed = 0; !stop.stop_requested(); Pause()) {
    const Findings failure = shared_->With([&](Roll& roll) {
      roll.own().stops |= observer_->ShouldStop();
      roll.Tick();
      if (local_workers_ && !roll.own().is_done && !roll.own().stops) {
        if (const auto dead = local_workers_->FindDead(roll.has_begun()))
          roll.Lose(dead->first, dead->second);
      }
      return roll.own().failure;
    });
    if (!failure.empty() && !has_noticed_) unnoticed += Roll::kTickSeconds;
    if (unnoticed > kSecondsToNotice) return setup_.give_up(failure);
  }
}

void Team::Join() {
  const Stopwatch waited;
  const double most = setup_.options.wait_seconds;
  std::string said;
  Stopwatch since_said;
  for (; !shared_->With([](const Roll& roll) { return roll.has_begun(); }); Pause()) {
    ThrowIfFailed();
    if (observer_->ShouldStop()) throw TeamStopped();
    const std::string awaited = shared_->With([](const Roll& roll) { return roll.Awaited(); });
    if (waited.Seconds() > most) {
      throw Error("worker-missing", cluster().source,
                  fmt::format("waited {} in vain for {}", Duration(most), awaited),
                  "See that every worker was started and can reach the primary, or raise --worker_wait.");
    }
    if (since_said.Seconds() < (awaited == said ? kSecondsBetweenSayings : kSecondsBeforeSaying)) continue;
    observer_->Say(fmt::format("Waiting up to {} for {}.", Duration(most - waited.Seconds()), awaited));
    said = awaited;
    since_said = {};
  }
  const Transport::Place place = shared_->With([&](const Roll& roll) {
    // One on the primary's machine may have come by loopback, which those elsewhere cannot.
    const std::string& address = (IsLoopback(roll.own().address) ? roll.primary() : roll.own()).address;
    return Transport::Place{shared_->board_address, cluster().port, address, rank(), size()};
  });
  const WithoutSignals shield;
  Together([&] { collectives_ = transport_->Connect(place, [this] { ThrowIfFailed(); }); });
  seconds_waited_ = waited.Seconds();
}

void Team::ThrowIfFailed() {
  Findings failure = shared_->With([](const Roll& roll) { return roll.own().failure; });
  if (failure.empty()) return;
  has_noticed_ = true;
  if (failure.front().code == kStopped) throw TeamStopped();
  throw Error(std::move(failure));
}

void Team::Together(const std::function<void()>& collective) {
  if (size() == 1) return;
  ThrowIfFailed();
  shared_->With([&](Roll& roll) { roll.own().waits_in = ++calls_; });
  try {
    collective();
  } catch (const std::exception& error) {
    ThrowIfFailed();
    // A broken connection does not say whose fault it is, but the notes soon will.
    shared_->With([](Roll& roll) {
      roll.own().is_cut_off = true;
      roll.own().waits_in = 0;
    });
    for (const Stopwatch waited; waited.Seconds() < kSecondsToExplain; Pause()) ThrowIfFailed();
    throw Error("worker-unreachable", cluster().NameOf(rank()),
                fmt::format("its connection to another worker failed: {}", FirstLine(error)),
                "Let every worker reach every other, on any TCP port.");
  }
  shared_->With([](Roll& roll) { roll.own().waits_in = 0; });
}

void Team::Sum(std::span<float> values, const std::shared_ptr<void>& owner) {
  InPieces<float>(values, kPieceBytes,
                  [&](auto piece) { Together([&] { collectives_->Sum(piece, owner); }); });
}

void Team::Sum(std::span<double> values) {
  Together([&] { collectives_->Sum(values); });
}

void Team::Broadcast(std::span<std::byte> bytes, int source) {
  InPieces<std::byte>(bytes, kBroadcastBytes,
                      [&](auto piece) { Together([&] { collectives_->Broadcast(piece, source); }); });
}

std::string Team::Broadcast(std::string text, int source) {
  uint64_t length = text.size();
  Broadcast(std::as_writable_bytes(std::span(&length, 1)), source);
  text.resize(length);
  Broadcast(std::as_writable_bytes(std::span(text)), source);
  return text;
}

std::vector<std::string> Team::Gather(const std::string& text) {
  std::vector<std::string> texts(size());
  for (int source = 0; source < size(); ++source) texts[source] = Broadcast(text, source);
  return texts;
}

bool Team::Any(bool holds) {
  double count = holds ? 1 : 0;
  Sum(std::span(&count, 1));
  return count > 0;
}

bool Team::ShouldStop() const {
  return shared_ &&
         shared_->With([](const Roll& roll) { return roll.own().stops || !roll.own().failure.empty(); });
}

// By notes and not by a collective, which one worker may leave while another still needs its connection.
void Team::Finish(bool was_stopped) {
  was_stopped_ = was_stopped;
  if (size() == 1) return;
  if (!is_primary()) shared_->With([](Roll& roll) { roll.own().is_done = true; });
  for (; !shared_->With([](const Roll& roll) { return roll.AreAllDone(); }); Pause()) ThrowIfFailed();
  shared_->With([](Roll& roll) { roll.own().is_done = true; });
  is_finished_ = true;
}

bool Team::Leave(const Findings& failure) {
  if (!watch_.joinable()) return false;
  has_noticed_ = true;
  shared_->With([&](Roll& roll) {
    roll.own().has_left = true;
    roll.Fail(failure);
    if (is_finished_) return;
    if (roll.own().stops || observer_->ShouldStop()) roll.Fail({{.code = std::string(kStopped)}});
    roll.Lose(rank(), "it has ended before its time; see its own messages");
  });
  for (const Stopwatch waited; waited.Seconds() < kSecondsToLeave; Pause()) {
    if (shared_->With([](const Roll& roll) { return roll.MayLeave(); })) break;
  }
  watch_ = {};
  return shared_->With([](const Roll& roll) { return roll.PrimaryKnowsFailure(); });
}

}  // namespace boxwright
