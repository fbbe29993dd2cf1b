#include "train/agreement.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <deque>

#include "engine/flat_pieces.h"

namespace boxwright {
namespace {

// The primary's calls are made first, and then heard by another worker.
class Replay final : public Collectives {
 public:
  void Sum(std::span<float>, const std::shared_ptr<void>&) override { FAIL(); }
  void Sum(std::span<double>) override {}
  void Broadcast(std::span<std::byte> bytes, int) override {
    if (is_primary) {
      sent_.emplace_back(bytes.begin(), bytes.end());
      return;
    }
    ASSERT_EQ(sent_.front().size(), bytes.size());
    std::ranges::copy(sent_.front(), bytes.begin());
    sent_.pop_front();
  }

  bool is_primary = true;

 private:
  std::deque<std::vector<std::byte>> sent_;
};

Graph PartlyFrozen() {
  using enum Variable::Role;
  Graph graph;
  int count = 0;
  for (const auto& [size, role] :
       {std::pair(64, kTrained), {64, kFrozen}, {64, kStatistic}, {100'000, kFrozen}, {64, kTrained}})
    graph.AddVariable({.path = std::to_string(count++), .shape = {size}, .role = role});
  return graph;
}

TEST(Agreement, LongRunsOfFrozenVariablesAreNotSent) {
  const Graph graph = PartlyFrozen();
  const std::vector<Range> ranges = MovingRanges(graph);
  ASSERT_EQ(ranges.size(), 2);
  EXPECT_EQ(std::pair(ranges[0].begin, ranges[0].end),
            std::pair(int64_t{0}, graph.variables()[2].offset + 64));
  EXPECT_EQ(std::pair(ranges[1].begin, ranges[1].size()),
            std::pair(graph.variables()[4].offset, int64_t{64}));
}

TEST(Agreement, OneBitOfDriftIsFoundAndMended) {
  const Graph graph = PartlyFrozen();
  const OptimizerSettings settings = {.method = Adam(), .moving_average_decay = 0.9F};
  TrainingState primary(graph, settings);
  TrainingState other(graph, settings);
  const int64_t last = graph.variables().back().offset;
  primary.step = 7;
  primary.weights.span()[last] = 1;
  other.weights.span()[last] = std::nextafter(1.F, 2.F);
  primary.optimizer.slots()[1].values.span()[last] = 2;
  primary.averages.value().span()[0] = 3;

  Replay team;
  HaveDrifted(primary, team);
  ShareState(primary, graph, team);
  HaveDrifted(primary, team);
  team.is_primary = false;
  EXPECT_TRUE(HaveDrifted(other, team));
  ShareState(other, graph, team);
  EXPECT_FALSE(HaveDrifted(other, team));
  EXPECT_EQ(other.step, 7);
  EXPECT_EQ(other.optimizer.slots()[1].values.span()[last], 2);
  EXPECT_EQ(other.averages.value().span()[0], 3);
}

}  // namespace
}  // namespace boxwright
