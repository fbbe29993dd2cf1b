#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/collectives.h"
#include "plugin/entry_point.h"

// How workers talk. A failure of the network is a std::exception.
namespace boxwright {

// Texts by key, which the primary holds for all. On a dead link, a call never returns.
class Board {
 public:
  virtual ~Board() = default;

  virtual void Set(const std::string& key, const std::string& text) = 0;
  // Waits for those that have not been set.
  virtual std::vector<std::string> Get(const std::vector<std::string>& keys) = 0;
};

class Transport {
 public:
  // Addresses are numeric.
  struct Place {
    std::string board_address;
    int board_port = 0;
    std::string own_address;  // It listens there, on a port that the system chooses.
    int rank = 0;
    int size = 0;
  };

  virtual ~Transport() = default;

  // `listener` is a listening socket on that port, which the board takes over.
  virtual std::unique_ptr<Board> ServeBoard(const std::string& address, int port, int listener) const = 0;
  virtual std::unique_ptr<Board> VisitBoard(const std::string& address, int port) const = 0;
  // The collectives wait for ever, but call `while_waiting` several times a second, which may throw.
  virtual std::unique_ptr<Collectives> Connect(const Place& place,
                                               std::function<void()> while_waiting) const = 0;
};

}  // namespace boxwright

BOXWRIGHT_ENTRY_POINT const boxwright::Transport* BoxwrightTransport();
