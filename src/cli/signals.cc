#include "cli/signals.h"

#include <atomic>
#include <csignal>

#include "base/stopwatch.h"
#include "storage/cloud.h"

namespace boxwright::cli {
namespace {

std::atomic<int> caught = 0;
Stopwatch since_caught;

// `timeout` and some shells send one signal twice, so only a later one counts as a second.
void Note(int number) {
  if (int none = 0; caught.compare_exchange_strong(none, number)) {
    since_caught = {};
  } else if (number == SIGINT && since_caught.Seconds() > 0.25) {
    std::signal(SIGINT, SIG_DFL);
    std::raise(SIGINT);
  }
}

}  // namespace

void CatchSignals() {
  std::signal(SIGINT, Note);
  std::signal(SIGTERM, Note);
  // The terminal was closed, unless `nohup` has said to carry on.
  if (std::signal(SIGHUP, Note) == SIG_IGN) std::signal(SIGHUP, SIG_IGN);
  // Ctrl-C also ends the `tee` that reads our messages, and the next one must not end us before the save.
  std::signal(SIGPIPE, Note);
  // A limit on file size should fail a write, as a full disk does, and not end the process.
  std::signal(SIGXFSZ, SIG_IGN);
  SetCloudStopCheck([] { return caught != 0; });
}

void StopAsIf(int signal) {
  int none = 0;
  caught.compare_exchange_strong(none, signal);
}

int CaughtSignal() { return caught; }

}  // namespace boxwright::cli
