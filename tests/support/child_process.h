#pragma once

#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "base/error.h"

namespace boxwright::testing {

// Runs body(ready) in a forked process, which gets `kill -9` when the object ends.
// The constructor returns once the body has called ready().
class ChildProcess {
 public:
  template <typename Body>
  explicit ChildProcess(const Body& body) {
    std::array<int, 2> ends{};
    Require(pipe(ends.data()) == 0, "cannot make a pipe");
    pid_ = fork();
    Require(pid_ >= 0, "cannot fork");
    if (pid_ == 0) Serve(body, ends[1]);
    close(ends[1]);
    char byte = 0;
    const bool ready = read(ends[0], &byte, 1) == 1;
    close(ends[0]);
    Require(ready, "the child process ended before it was ready");
  }
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess() {
    kill(pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  }

  pid_t pid() const { return pid_; }

 private:
  // An exception must not carry the child back into the test runner.
  template <typename Body>
  [[noreturn]] static void Serve(const Body& body, int pipe_end) {
    try {
      body([pipe_end] { Require(write(pipe_end, "!", 1) == 1, "cannot reach the parent"); });
    } catch (...) {
      _exit(1);
    }
    _exit(0);
  }

  pid_t pid_ = 0;
};

}  // namespace boxwright::testing
