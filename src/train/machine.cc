#include "train/machine.h"

#include <sched.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <optional>
#include <sstream>
#include <vector>

#include "base/arithmetic.h"

namespace boxwright {
namespace {

using Path = std::filesystem::path;

// None if there is no such file, or it says "max".
std::optional<int64_t> Number(const Path& file, int index = 0) {
  std::ifstream in(file);
  int64_t number = 0;
  for (int i = 0; i <= index; ++i) in >> number;
  return in ? std::optional(number) : std::nullopt;
}

std::optional<int64_t> Field(const Path& file, const std::string& name) {
  std::ifstream in(file);
  for (std::string line; std::getline(in, line);) {
    if (line.starts_with(name + " ") || line.starts_with(name + "\t"))
      return std::stoll(line.substr(name.size()));
  }
  return std::nullopt;
}

// The folders of our cgroup and its parents, in both versions of cgroups. Some may not exist, since a
// container sees its own cgroup as the root.
std::vector<Path> Cgroups(const Path& root, const std::string& controller) {
  std::vector<Path> folders;
  std::ifstream in(root / "proc/self/cgroup");
  for (std::string id, controllers, path;
       std::getline(in, id, ':') && std::getline(in, controllers, ':') && std::getline(in, path);) {
    if (!controllers.empty() && !("," + controllers + ",").contains("," + controller + ",")) continue;
    folders.push_back(root / "sys/fs/cgroup" / (controllers.empty() ? "" : controller));
    for (const Path& name : Path(path).relative_path()) folders.push_back(folders.back() / name);
  }
  return folders;
}

}  // namespace

int UsableCores(const std::string& root) {
  cpu_set_t allowed;
  int64_t cores = sched_getaffinity(0, sizeof(allowed), &allowed) == 0 ? CPU_COUNT(&allowed) : CPU_SETSIZE;
  const auto limit = [&](std::optional<int64_t> quota, std::optional<int64_t> period) {
    if (quota > 0 && period > 0) cores = std::min(cores, DivideUp(*quota, *period));
  };
  for (const Path& folder : Cgroups(root, "cpu")) {
    limit(Number(folder / "cpu.max"), Number(folder / "cpu.max", 1));
    limit(Number(folder / "cpu.cfs_quota_us"), Number(folder / "cpu.cfs_period_us"));
  }
  return static_cast<int>(cores);
}

int64_t AvailableBytes(const std::string& root) {
  int64_t bytes = Field(Path(root) / "proc/meminfo", "MemAvailable:").value() * 1024;
  for (const Path& folder : Cgroups(root, "memory")) {
    // Cached files count as in use, but give way.
    const auto limit = [&](const char* most, const char* used, const std::string& prefix) {
      const std::optional<int64_t> ceiling = Number(folder / most);
      if (!ceiling) return;
      const int64_t cached = Field(folder / "memory.stat", prefix + "inactive_file").value_or(0) +
                             Field(folder / "memory.stat", prefix + "active_file").value_or(0);
      bytes = std::min(bytes, *ceiling - std::max<int64_t>(Number(folder / used).value_or(0) - cached, 0));
    };
    limit("memory.max", "memory.current", "");
    limit("memory.limit_in_bytes", "memory.usage_in_bytes", "total_");
  }
  return bytes;
}

int64_t OutOfMemoryKills(const std::string& root) {
  std::optional<int64_t> kills;
  for (const Path& folder : Cgroups(root, "memory")) {
    for (const char* name : {"memory.events", "memory.oom_control"})
      kills = std::max(kills, Field(folder / name, "oom_kill"));
  }
  return kills ? *kills : Field(Path(root) / "proc/vmstat", "oom_kill").value_or(0);
}

bool HasHyperthreads() { return Number("/sys/devices/system/cpu/smt/active") == 1; }

int64_t ResidentBytes() { return Field("/proc/self/status", "VmRSS:").value_or(0) * 1024; }

// Not by getrusage, whose figure starts at that of the parent process.
int64_t PeakResidentBytes() { return Field("/proc/self/status", "VmHWM:").value_or(0) * 1024; }

}  // namespace boxwright
