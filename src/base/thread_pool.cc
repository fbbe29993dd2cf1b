#include "base/thread_pool.h"

#include <chrono>
#include <utility>

#include "base/arithmetic.h"
#include "base/error.h"
#include "base/stopwatch.h"

#ifdef __SSE__
#include <xmmintrin.h>
#endif

namespace boxwright {
namespace {

constexpr uint32_t kOpen = 1U << 31U;

// Denormals cost x86 a hundred cycles each, and TensorFlow flushes them too.
class FlushDenormals {
#ifdef __SSE__
 public:
  FlushDenormals() { _mm_setcsr(saved_ | kFlushToZero | kDenormalsAreZero); }
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;
  ~FlushDenormals() { _mm_setcsr(saved_); }

 private:
  static constexpr unsigned kFlushToZero = 0x8000;
  static constexpr unsigned kDenormalsAreZero = 0x40;
  unsigned saved_ = _mm_getcsr();
#endif
};

// A step has hundreds of loops a few microseconds apart, and waking a sleeper takes longer than
// that. So yield for a moment first, which still gives the core to anyone who wants it.
void AwaitChange(const std::atomic<uint32_t>& word, uint32_t old) {
  const auto give_up = std::chrono::steady_clock::now() + std::chrono::microseconds(300);
  while (word.load() == old && std::chrono::steady_clock::now() < give_up) std::this_thread::yield();
  word.wait(old);
}

}  // namespace

ThreadPool::ThreadPool(int threads) {
  Require(threads >= 1, "a thread pool needs a thread");
  shares_ = std::vector<Share>(threads);
  for (int worker = 1; worker < threads; ++worker) threads_.emplace_back([this, worker] { Serve(worker); });
}

ThreadPool::~ThreadPool() {
  is_ending_ = true;
  ++round_;
  round_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void ThreadPool::ParallelFor(int64_t count, const Task& task) {
  Require(task_ == nullptr, "ParallelFor does not nest");
  const Stopwatch stopwatch;
  task_ = &task;
  failure_index_ = count;
  for (int worker = 0; worker < size(); ++worker) {
    const Range share = EvenPart(count, size(), worker);
    shares_[worker].next = share.begin;
    shares_[worker].end = share.end;
  }
  if (count > 1) {
    crew_ = kOpen;
    ++round_;
    round_.notify_all();
  }
  Drain(0);
  // A worker that has not come by now is not waited for: another program may have its core.
  for (uint32_t crew = crew_ &= ~kOpen; crew != 0; crew = crew_) AwaitChange(crew_, crew);
  task_ = nullptr;
  if (watcher_) watcher_(count, stopwatch.Seconds());
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void ThreadPool::Serve(int worker) {
  for (uint32_t round = round_; !is_ending_; round = round_) {
    if (Join()) {
      Drain(worker);
      if (--crew_ == 0) crew_.notify_one();
    }
    AwaitChange(round_, round);
  }
}

bool ThreadPool::Join() {
  for (uint32_t crew = crew_; (crew & kOpen) != 0;) {
    if (crew_.compare_exchange_weak(crew, crew + 1)) return true;
  }
  return false;
}

void ThreadPool::Drain(int worker) {
  [[maybe_unused]] const FlushDenormals flush;
  for (size_t turn = 0; turn < shares_.size(); ++turn) {
    Share& share = shares_[(worker + turn) % shares_.size()];
    const auto is_due = [&](int64_t index) { return index < share.end && index < failure_index_; };
    // Reading first leaves a share that is done in everyone's cache.
    if (!is_due(share.next)) continue;
    for (int64_t index = share.next++; is_due(index); index = share.next++) RunTask(index, worker);
  }
}

void ThreadPool::RunTask(int64_t index, int worker) {
  try {
    (*task_)(index, worker);
  } catch (...) {
    const std::scoped_lock lock(failure_mutex_);
    if (index > failure_index_) return;
    failure_ = std::current_exception();
    failure_index_ = index;
  }
}

}  // namespace boxwright
