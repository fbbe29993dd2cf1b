#include "cli/teamwork.h"

#include <fmt/format.h>

#include <csignal>
#include <cstdlib>

#include "cli/failure.h"
#include "cli/signals.h"
#include "cpu/tuning.h"
#include "storage/system/environment.h"
#include "train/plugin.h"

namespace boxwright::cli {
namespace {

bool has_stray_threads = false;

std::string Variable(const char* name) { return FirstSetting({name}); }

// What one worker hears of a stop, all hear.
class TeamObserver final : public Observer {
 public:
  TeamObserver(Observer& own, bool is_silent) : own_(own), is_silent_(is_silent) {}

  void Follow(const Team& team) { team_ = &team; }
  void Say(const std::string& message) override {
    if (!is_silent_) own_.Say(message);
  }
  void Report(const Findings& findings) override { own_.Report(findings); }
  void Show(const Progress& progress) override { own_.Show(progress); }
  bool ShouldStop() const override { return own_.ShouldStop() || (team_ != nullptr && team_->ShouldStop()); }

 private:
  Observer& own_;
  bool is_silent_;
  const Team* team_ = nullptr;
};

}  // namespace

Cluster FindPlace(const WorkerOptions& options) {
  if (std::optional<Cluster> local = AdoptLocalPlace()) return *std::move(local);
  Cluster cluster = ReadCluster(Variable, options.count);
  if (cluster.role != Cluster::Role::kWorker || cluster.size > 1 || options.count.value_or(1) == 1)
    return cluster;
  return LocalCluster(*options.count);
}

void AsWorker(const Cluster& cluster, const WorkerOptions& options, std::span<const std::string> words,
              Observer& observer, const std::function<void(const Findings&)>& give_up,
              const std::function<void(Team&, Observer&)>& work) {
  if (cluster.size == 1) {
    Team alone;
    return work(alone, observer);
  }
  const Transport& transport = *BOXWRIGHT_FROM_PLUGIN(BoxwrightTransport, cluster.source)();
  has_stray_threads = true;
  const bool is_echo = WasStartedByPrimary();
  TeamObserver joining(observer, is_echo);
  Team team(transport,
            {cluster,
             options,
             fmt::format("{} with kernels {}", BOXWRIGHT_VERSION, cpu::Tuning::kVersion),
             {words.begin(), words.end()},
             give_up},
            joining);
  TeamObserver working(observer, is_echo);
  working.Follow(team);
  try {
    team.Join();
    work(team, working);
  } catch (const TeamStopped&) {
    working.Say("Stopped before training began.");
  } catch (const std::exception& error) {
    if (team.Leave(FindingsOf(error)) && is_echo) std::_Exit(EXIT_FAILURE);
    throw;
  }
  // Status 0 would tell a cloud that the job is done.
  if (team.WasStopped()) StopAsIf(SIGTERM);
}

bool HasStrayThreads() { return has_stray_threads; }

}  // namespace boxwright::cli
