#include "workers/roll.h"

#include <gmock/gmock.h>

#include <set>

#include "base/random.h"

namespace boxwright {
namespace {

constexpr double kPatience = 30;

// Rolls that pass their notes as the couriers do, with no network and no clock.
class Rolls {
 public:
  explicit Rolls(int size) : board_(size) {
    for (int rank = 0; rank < size; ++rank) rolls_.push_back(Make(rank, "first"));
  }

  Roll Make(int rank, const std::string& token, const std::string& build = "1") const {
    return {{.rank = rank, .size = static_cast<int>(board_.size()), .primary_host = "p"},
            token,
            build,
            kPatience};
  }

  Roll& operator[](int rank) { return rolls_[rank]; }

  void Pass(double seconds, const std::set<int>& silent = {}) {
    for (int tick = 0; tick * Roll::kTickSeconds < seconds; ++tick) {
      for (int rank = 0; rank < std::ssize(rolls_); ++rank) {
        rolls_[rank].Tick();
        if (!silent.contains(rank)) Carry(rank);
      }
    }
  }

  std::string Verdict(int rank) {
    const Findings& failure = rolls_[rank].own().failure;
    return failure.empty() ? "" : failure.front().code + ": " + failure.front().where;
  }

 private:
  void Carry(int rank) {
    Roll& roll = rolls_[rank];
    for (int other = 0; other < std::ssize(rolls_); ++other) {
      if (rank == 0 ? other > 0 : other == 0 || other == rank) roll.Hear(other, board_[other]);
    }
    ++roll.own().beat;
    if (rank == 0 || roll.is_welcome()) board_[rank] = roll.own();
  }

  std::vector<Note> board_;
  std::vector<Roll> rolls_;
};

TEST(Roll, WhoeverFallsSilentIsNamedByAllAndNoSooner) {
  Random random(1);
  for (int trial = 0; trial < 20; ++trial) {
    const int size = 2 + static_cast<int>(random.Below(4));
    const int victim = static_cast<int>(random.Below(size));
    Rolls rolls(size);
    rolls.Pass(1);
    for (int rank = 0; rank < size; ++rank) rolls[rank].own().waits_in = rank == victim ? random.Below(2) : 1;
    rolls.Pass(kPatience - 1, {victim});
    for (int rank = 0; rank < size; ++rank) EXPECT_EQ(rolls.Verdict(rank), "");
    rolls.Pass(2, {victim});
    const std::string name = victim == 0 ? "the primary (p)" : "worker " + std::to_string(victim);
    for (int rank = 0; rank < size; ++rank) {
      if (rank == victim) continue;
      EXPECT_EQ(rolls.Verdict(rank), "worker-lost: " + name);
    }
  }
}

TEST(Roll, OthersWaitForABusyPrimaryForAnyTime) {
  Rolls rolls(3);
  rolls[1].own().waits_in = rolls[2].own().waits_in = 7;
  rolls.Pass(10 * kPatience);
  EXPECT_EQ(rolls.Verdict(1), "");
  rolls[0].own().waits_in = 7;
  rolls.Pass(kPatience + 1);
  EXPECT_THAT(rolls.Verdict(1), testing::StartsWith("worker-unreachable"));
}

TEST(Roll, ASlowLinkIsNotADeadOne) {
  Rolls rolls(2);
  for (int piece = 1; piece < 5; ++piece) {
    rolls[0].own().waits_in = rolls[1].own().waits_in = piece;
    rolls.Pass(kPatience - 1);
  }
  EXPECT_EQ(rolls.Verdict(0), "");
}

TEST(Roll, AnotherBuildIsRefusedByAll) {
  Rolls rolls(3);
  rolls[2] = rolls.Make(2, "first", "2");
  rolls.Pass(1);
  for (int rank = 0; rank < 3; ++rank) EXPECT_EQ(rolls.Verdict(rank), "workers-disagree: worker 2");
}

TEST(Roll, ARestartedWorkerDoesNotPassForTheOneThatDied) {
  Rolls rolls(2);
  rolls.Pass(1);
  rolls[1] = rolls.Make(1, "second");
  rolls.Pass(kPatience + 1);
  EXPECT_EQ(rolls.Verdict(0), "worker-lost: worker 1");
  EXPECT_EQ(rolls.Verdict(1), "");
  EXPECT_FALSE(rolls[1].has_begun());
  EXPECT_THAT(rolls[1].Awaited(), testing::HasSubstr("has begun with another process"));
}

}  // namespace
}  // namespace boxwright
