#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "base/collectives.h"
#include "base/observer.h"
#include "workers/cluster.h"
#include "workers/courier.h"
#include "workers/local_workers.h"

namespace boxwright {

// A worker was asked to stop before training had begun, so there is nothing to save.
struct TeamStopped : std::exception {};

// The workers of a job, as one of them sees them. They may wait for one another for any time, while threads
// of their own watch that all are alive. If one fails or is lost, the calls of all throw an Error that says
// so.
class Team final : public Collectives {
 public:
  struct Setup {
    Cluster cluster;
    WorkerOptions options;
    std::string build;               // It must be the same for all.
    std::vector<std::string> words;  // For local workers.
    // Called on another thread, if the job has failed and this worker is too busy to notice. It should end
    // the process.
    std::function<void(const Findings&)> give_up;
  };

  // A team of one, which needs no transport and whose calls do nothing.
  Team() = default;
  // Call Join next. The observer is asked whether to stop from another thread.
  Team(const Transport& transport, Setup setup, Observer& observer);
  ~Team() override { Leave({}); }

  const Cluster& cluster() const { return setup_.cluster; }
  int rank() const { return cluster().rank; }
  int size() const { return cluster().size; }
  bool is_primary() const { return rank() == 0; }

  // Waits for all to come, and says for whom.
  void Join();
  double seconds_waited() const { return seconds_waited_; }

  void Sum(std::span<float> values, const std::shared_ptr<void>& owner) override;
  void Sum(std::span<double> values) override;
  void Broadcast(std::span<std::byte> bytes, int source) override;
  // The text that `source` gave.
  std::string Broadcast(std::string text, int source);
  // The texts of all, by rank.
  std::vector<std::string> Gather(const std::string& text);
  bool Any(bool holds);

  // Whether one has been asked to stop, or has failed. The news takes a moment, so settle it with Any.
  bool ShouldStop() const;
  // The last call. It waits until all have made it.
  void Finish(bool was_stopped);
  // Whether the job has ended short of its last step, and not by a failure.
  bool WasStopped() const { return was_stopped_; }
  // Tells the others why. Returns whether the primary knows of a failure.
  bool Leave(const Findings& failure);

 private:
  void Watch(const std::stop_token& stop);
  void ThrowIfFailed();
  void Together(const std::function<void()>& collective);

  const Transport* transport_ = nullptr;
  Setup setup_;
  Observer* observer_ = nullptr;
  std::shared_ptr<SharedRoll> shared_;
  std::optional<LocalWorkers> local_workers_;
  std::unique_ptr<Collectives> collectives_;
  int64_t calls_ = 0;
  double seconds_waited_ = 0;
  bool is_finished_ = false;
  bool was_stopped_ = true;
  std::atomic<bool> has_noticed_ = false;
  std::jthread watch_;
};

}  // namespace boxwright
