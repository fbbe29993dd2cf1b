#include "base/thread_pool.h"

#include <gmock/gmock.h>
#include <pthread.h>

#include <csignal>
#include <latch>
#include <stdexcept>

namespace boxwright {
namespace {

TEST(ThreadPool, RunsEachIndexOnce) {
  for (const int threads : {1, 2, 7}) {
    ThreadPool pool(threads);
    for (int count = 0; count < 200; ++count) {
      std::vector<int> visits(count);
      pool.ParallelFor(count, [&](int64_t index, int worker) { visits[index] += worker < threads ? 1 : 2; });
      ASSERT_THAT(visits, ::testing::Each(1));
    }
  }
}

TEST(ThreadPool, AThreadThatIsHeldUpLosesTheRestOfItsShare) {
  ThreadPool pool(2);
  std::latch others_done(9);
  pool.ParallelFor(10,
                   [&](int64_t index, int) { index == 0 ? others_done.wait() : others_done.count_down(); });
  EXPECT_TRUE(others_done.try_wait());
}

TEST(ThreadPool, ALoopDoesNotWaitForAThreadWithoutACore) {
  ThreadPool pool(2);
  pthread_t other{};
  std::latch both(2);
  pool.ParallelFor(2, [&](int64_t, int worker) {
    if (worker == 1) other = pthread_self();
    both.arrive_and_wait();
  });
  static std::atomic<bool> is_held = false;
  const auto before = std::signal(SIGUSR1, [](int) {
    for (is_held = true; is_held;) std::this_thread::yield();
  });
  ASSERT_EQ(pthread_kill(other, SIGUSR1), 0);
  while (!is_held) std::this_thread::yield();

  std::vector<int> workers(10, -1);
  pool.ParallelFor(10, [&](int64_t index, int worker) { workers[index] = worker; });
  is_held = false;
  EXPECT_NE(std::signal(SIGUSR1, before), SIG_ERR);
  EXPECT_THAT(workers, ::testing::Each(0));
}

TEST(ThreadPool, RethrowsTheLowestFailureAndStaysUsable) {
  ThreadPool pool(4);
  const auto fail_from_five = [](int64_t index, int) {
    if (index >= 5) throw std::runtime_error(std::to_string(index));
  };
  for (int round = 0; round < 50; ++round) {
    EXPECT_THAT([&] { pool.ParallelFor(100, fail_from_five); },
                ::testing::ThrowsMessage<std::runtime_error>(::testing::StrEq("5")));
  }
}

}  // namespace
}  // namespace boxwright
