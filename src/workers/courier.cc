#include "workers/courier.h"

#include <fmt/format.h>

#include <chrono>
#include <thread>
#include <utility>

namespace boxwright {
namespace {

constexpr int kTicksBetweenKnocks = 5;

std::string KeyOf(int rank) { return fmt::format("note/{}", rank); }

bool IsWanted(const std::shared_ptr<SharedRoll>& shared) { return shared.use_count() > 1; }

std::string NextNote(Roll& roll) {
  ++roll.own().beat;
  return roll.own().ToText();
}

void CarryForPrimary(Board& board, int size, const std::shared_ptr<SharedRoll>& shared) {
  std::vector<std::string> keys;
  for (int rank = 1; rank < size; ++rank) {
    keys.push_back(KeyOf(rank));
    board.Set(keys.back(), Note().ToText());
  }
  for (; IsWanted(shared); Pause()) {
    const std::vector<std::string> texts = board.Get(keys);
    board.Set(KeyOf(0), shared->With([&](Roll& roll) {
      const bool had_begun = roll.has_begun();
      for (int rank = 1; rank < size; ++rank) roll.Hear(rank, Note::FromText(texts[rank - 1]));
      // It may listen on every address, but can name only one.
      if (!had_begun && IsLoopback(roll.own().address) && !roll.FarAddress().empty())
        roll.own().address = OwnAddressTowards(roll.FarAddress());
      return NextNote(roll);
    }));
  }
}

void CarryForWorker(Board& board, int rank, const std::shared_ptr<SharedRoll>& shared) {
  for (; IsWanted(shared); Pause()) {
    const Note primary = Note::FromText(board.Get({KeyOf(0)}).at(0));
    const Note echo = rank < primary.size ? Note::FromText(board.Get({KeyOf(rank)}).at(0)) : Note();
    const std::string text = shared->With([&](Roll& roll) {
      roll.Hear(0, primary);
      if (!roll.is_welcome()) return std::string();
      roll.Hear(rank, echo);
      return NextNote(roll);
    });
    if (!text.empty()) board.Set(KeyOf(rank), text);
  }
}

}  // namespace

void StartPrimarysCourier(const Transport& transport, const Cluster& cluster, Listener listener,
                          const std::shared_ptr<SharedRoll>& shared) {
  shared->roll.own().address = shared->board_address = listener.address;
  std::thread([board = transport.ServeBoard(listener.address, listener.port, listener.socket.Release()),
               cluster, shared] {
    try {
      CarryForPrimary(*board, cluster.size, shared);
    } catch (const std::exception& error) {
      shared->With([&](Roll& roll) { roll.Lose(0, FirstLine(error)); });
    }
  }).detach();
}

void StartWorkersCourier(const Transport& transport, const Cluster& cluster,
                         const std::shared_ptr<SharedRoll>& shared) {
  std::thread([&transport, cluster, shared] {
    while (IsWanted(shared) && !shared->With([](const Roll& roll) { return roll.has_begun(); })) {
      try {
        const Route route = Knock(cluster.primary_host, cluster.port);
        shared->With([&](Roll& roll) {
          roll.own().address = route.own_address;
          shared->board_address = route.far_address;
        });
        CarryForWorker(*transport.VisitBoard(route.far_address, cluster.port), cluster.rank, shared);
      } catch (const std::exception& error) {
        shared->With([&](Roll& roll) { roll.LoseBoard(FirstLine(error)); });
      }
      for (int tick = 0; tick < kTicksBetweenKnocks; ++tick) Pause();
    }
  }).detach();
}

void Pause() { std::this_thread::sleep_for(std::chrono::duration<double>(Roll::kTickSeconds)); }

std::string FirstLine(const std::exception& error) {
  const std::string text = error.what();
  return text.substr(0, text.find('\n'));
}

}  // namespace boxwright
