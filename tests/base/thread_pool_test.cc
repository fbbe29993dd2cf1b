#include "base/thread_pool.h"

#include <gmock/gmock.h>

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
