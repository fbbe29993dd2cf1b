#include "cli/signals.h"

#include <atomic>
#include <csignal>

#include "base/stopwatch.h"

namespace boxwright::cli {
namespace {

std::atomic<int> caught = 0;
Stopwatch since_caught;

// `timeout` and some shells send one signal twice, so only a later one counts as a second.
void Note(int number) {
  if (caught.exchange(number) == 0) {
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
  // A limit on file size should fail a write, as a full disk does, and not end the process.
  std::signal(SIGXFSZ, SIG_IGN);
}

int CaughtSignal() { return caught; }

}  // namespace boxwright::cli
