#include "train/heartbeat.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <mutex>
#include <sstream>

#include "base/arithmetic.h"
#include "base/stopwatch.h"
#include "base/tally.h"
#include "storage/files.h"
#include "storage/input_file.h"
#include "storage/writers.h"
#include "train/machine.h"

namespace boxwright {
namespace {

constexpr std::string_view kName = ".boxwright-running";
constexpr std::chrono::milliseconds kPause(200);
// A bucket takes about one write a second to a name.
constexpr std::chrono::milliseconds kCloudPause(3000);
constexpr double kMostSecondsBetweenNotes = 30;
constexpr int64_t kLittleMib = 64;

// Memory is in MiB.
struct Note {
  int64_t step = 0;
  int64_t resident = 0;
  int64_t forecast = 0;
  int64_t available = 0;  // Beside what is resident.
  int64_t kills = 0;      // For want of memory, since the machine or the container started.

  bool IsFarFrom(const Note& last) const {
    const auto moved = [](int64_t now, int64_t before) {
      return std::abs(now - before) > std::max(before / 10, kLittleMib / 4);
    };
    return moved(resident, last.resident) || moved(available, last.available);
  }
};

}  // namespace

Heartbeat::Heartbeat(const std::string& model_dir, int64_t forecast_bytes)
    : path_(JoinPath(model_dir, kName)),
      forecast_bytes_(forecast_bytes),
      thread_([this](const std::stop_token& stop) { Beat(stop); }) {}

Heartbeat::~Heartbeat() {
  thread_.request_stop();
  thread_.join();
  Tally().Attempt([&] { Remove(path_); });
}

void Heartbeat::Beat(const std::stop_token& stop) const {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any never;
  const std::chrono::milliseconds pause = IsCloudPath(path_) ? kCloudPause : kPause;
  std::optional<Note> last;
  for (Stopwatch since_written; !stop.stop_requested();
       never.wait_for(lock, stop, pause, [] { return false; })) {
    const Note now = {step_, ResidentBytes() >> 20, MibNeeded(forecast_bytes_), AvailableBytes() >> 20,
                      OutOfMemoryKills()};
    if (last && !now.IsFarFrom(*last) && since_written.Seconds() < kMostSecondsBetweenNotes) continue;
    // If the disk is full, the next save says so.
    Tally().Attempt([&] {
      WriteFile(path_, fmt::format("{} {} {} {} {}\n", now.step, now.resident, now.forecast, now.available,
                                   now.kills));
    });
    last = now;
    since_written = {};
  }
}

Findings ExplainKilledRun(const std::string& model_dir) {
  const std::string path = JoinPath(model_dir, kName);
  if (!IsFile(path)) return {};
  Note note;
  std::istringstream(ReadFile(path, 1 << 10)) >> note.step >> note.resident >> note.forecast >>
      note.available >> note.kills;
  const bool was_counted = OutOfMemoryKills() > note.kills;
  const bool was_short = note.available < std::max<int64_t>(note.forecast - note.resident, 0) + kLittleMib;
  const std::string figures = fmt::format(
      "the last run here was killed at step {} or later, holding {} MiB of the {} forecast, with {} more "
      "available. ",
      note.step, note.resident, note.forecast, note.available);
  if (!was_counted && !was_short) {
    return {
        {Severity::kWarning, "run-was-killed", model_dir,
         figures +
             "Host memory was not short and no device memory was in use, so the likely cause is kill -9, a "
             "time limit, or the machine being stopped",
         "Nothing is lost but the steps since the last save."}};
  }
  return {{Severity::kWarning, "run-was-killed", model_dir,
           figures + "The likely cause is host memory, not device memory" +
               (was_counted ? ": the system has since counted a kill for want of it" : ""),
           fmt::format("Close other programs, or give --memory less than {}M.",
                       std::min(note.forecast, note.resident + note.available))}};
}

}  // namespace boxwright
