#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "plugin/transport.h"
#include "workers/roll.h"
#include "workers/sockets.h"

namespace boxwright {

// A roll, for several threads.
struct SharedRoll {
  explicit SharedRoll(Roll first) : roll(std::move(first)) {}

  // What `work` gives, with the lock held.
  auto With(const auto& work) {
    const std::scoped_lock lock(mutex);
    return work(roll);
  }

  std::mutex mutex;
  Roll roll;
  std::string board_address;
};

// Each starts a thread that carries notes between the roll and the board, until nobody else holds the roll.
// It cannot be joined, since a dead link may hold it for ever.
void StartPrimarysCourier(const Transport& transport, const Cluster& cluster, Listener listener,
                          const std::shared_ptr<SharedRoll>& shared);
// It keeps trying to reach the board.
void StartWorkersCourier(const Transport& transport, const Cluster& cluster,
                         const std::shared_ptr<SharedRoll>& shared);

// One tick of a roll.
void Pause();
// LibTorch follows its messages with stack traces.
std::string FirstLine(const std::exception& error);

}  // namespace boxwright
