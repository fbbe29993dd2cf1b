#include "workers/local_workers.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <filesystem>
#include <sstream>

#include "storage/system/environment.h"

namespace boxwright {
namespace {

// The rank, the number of workers, the port and the primary's process.
constexpr const char* kVariable = "BOXWRIGHT_LOCAL_WORKER";

std::vector<char*> Pointers(std::vector<std::string>& texts) {
  std::vector<char*> pointers(texts.size() + 1);
  for (size_t i = 0; i < texts.size(); ++i) pointers[i] = texts[i].data();
  return pointers;
}

pid_t Start(const Cluster& cluster, int rank, std::span<const std::string> words) {
  std::vector<std::string> command = {std::filesystem::read_symlink("/proc/self/exe")};
  command.insert(command.end(), words.begin(), words.end());
  std::vector<std::string> variables = {
      fmt::format("{}={} {} {} {}", kVariable, rank, cluster.size, cluster.port, getpid())};
  for (char* const* variable = environ; *variable != nullptr; ++variable) variables.emplace_back(*variable);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  pid_t process = 0;
  const int fault = posix_spawn(&process, command[0].c_str(), &actions, nullptr, Pointers(command).data(),
                                Pointers(variables).data());
  posix_spawn_file_actions_destroy(&actions);
  if (fault == 0) return process;
  throw Error("worker-failed", cluster.NameOf(rank),
              fmt::format("it cannot be started: {}", std::strerror(fault)),
              "Give --num_workers a smaller number.");
}

}  // namespace

Cluster LocalCluster(int size) {
  return {.size = size,
          .size_here = size,
          .primary_host = "127.0.0.1",
          .source = "--num_workers",
          .is_local = true};
}

bool WasStartedByPrimary() { return !FirstSetting({kVariable}).empty(); }

std::optional<Cluster> AdoptLocalPlace() {
  int rank = 0;
  int size = 0;
  int port = 0;
  pid_t primary = 0;
  std::istringstream text(FirstSetting({kVariable}));
  if (!(text >> rank >> size >> port >> primary) || rank < 1 || rank >= size) return std::nullopt;
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  if (getppid() != primary) std::raise(SIGTERM);
  Cluster cluster = LocalCluster(size);
  cluster.rank = cluster.rank_here = rank;
  cluster.port = port;
  return cluster;
}

LocalWorkers::LocalWorkers(const Cluster& cluster, std::span<const std::string> words) {
  try {
    for (int rank = 1; rank < cluster.size; ++rank) processes_.push_back(Start(cluster, rank, words));
  } catch (const Error&) {
    KillAll();
    throw;
  }
}

LocalWorkers::~LocalWorkers() { KillAll(); }

// They write no file, so there is nothing to wait for.
void LocalWorkers::KillAll() {
  for (const pid_t process : processes_) kill(process, SIGKILL);
  for (const pid_t process : processes_) waitpid(process, nullptr, 0);
}

std::optional<std::pair<int, std::string>> LocalWorkers::FindDead(bool only_by_signal) const {
  for (int rank = 1; rank <= std::ssize(processes_); ++rank) {
    siginfo_t end{};
    waitid(P_PID, processes_[rank - 1], &end, WEXITED | WNOHANG | WNOWAIT);
    if (end.si_pid == 0 || (only_by_signal && end.si_code == CLD_EXITED)) continue;
    if (end.si_code == CLD_EXITED) return {{rank, fmt::format("it ended with status {}", end.si_status)}};
    return {{rank, fmt::format("it was killed by signal {}{}", end.si_status,
                               end.si_status == SIGKILL ? ", as happens when host memory runs out" : "")}};
  }
  return std::nullopt;
}

}  // namespace boxwright
