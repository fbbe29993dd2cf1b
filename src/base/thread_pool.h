#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

namespace boxwright {

// The one set of threads that input, kernels and optimiser share. The caller is worker 0.
class ThreadPool {
 public:
  using Task = std::function<void(int64_t index, int worker)>;

  explicit ThreadPool(int threads);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  int size() const { return static_cast<int>(threads_.size()) + 1; }

  // Runs task(index, worker) for each index in [0, count), and waits. Calls do not nest.
  // If tasks throw, the exception of the lowest index is rethrown, so errors are repeatable too.
  // Each thread begins with an even share of the indexes, so that loop after loop it meets the data that its
  // cache holds, and then helps the others. Tasks run with denormal numbers flushed to zero.
  void ParallelFor(int64_t count, const Task& task);

  // From now on each loop ends by calling this with its count and its seconds.
  void Watch(std::function<void(int64_t, double)> watcher) { watcher_ = std::move(watcher); }

 private:
  struct alignas(64) Share {
    std::atomic<int64_t> next = 0;
    int64_t end = 0;
  };

  void Serve(int worker);
  bool Join();
  void Drain(int worker);
  void RunTask(int64_t index, int worker);

  std::vector<std::thread> threads_;
  std::function<void(int64_t, double)> watcher_;
  const Task* task_ = nullptr;
  std::vector<Share> shares_;
  std::atomic<uint32_t> round_ = 0;
  std::atomic<uint32_t> crew_ = 0;  // The workers in the loop, and kOpen while more may join it.
  std::atomic<bool> is_ending_ = false;

  std::mutex failure_mutex_;
  std::exception_ptr failure_;
  std::atomic<int64_t> failure_index_ = 0;  // No task past it is begun.
};

}  // namespace boxwright
