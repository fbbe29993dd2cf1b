#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/random.h"

namespace boxwright {

// Where `index` goes in a permutation of [0, size) that `key` chooses. It needs no table.
int64_t Permute(int64_t index, int64_t size, Random key);

// Which record stands at each position of a stream. Each data set is gone through epoch by epoch.
// Several are interleaved evenly in proportion to their weights; when one ends, the rest go on.
class RecordOrder {
 public:
  struct DataSet {
    int64_t records = 0;  // Both are above 0.
    double weight = 1;
  };

  struct Choice {
    int data_set = 0;
    int64_t record = 0;

    bool operator==(const Choice&) const = default;
  };

  // No `epochs` means no end. No `shuffle` key means file order.
  RecordOrder(std::vector<DataSet> data_sets, std::optional<int64_t> epochs, std::optional<Random> shuffle);

  std::optional<int64_t> length() const { return length_; }
  Choice At(int64_t position) const;

 private:
  // Takes a share of the positions that the members before it have left.
  struct Member {
    int data_set = 0;
    int64_t taken_before = 0;  // In earlier stretches.
    uint64_t share = 0;        // In units of 2^-32.

    int64_t TakenOf(int64_t positions) const;
  };

  // Positions over which the same data sets take part.
  struct Stretch {
    int64_t start = 0;
    std::vector<Member> members;
  };

  void SetShares(std::vector<Member>& members) const;
  // The same members after that many positions, or none if one would pass its last epoch.
  std::optional<std::vector<Member>> After(std::vector<Member> members, int64_t positions) const;
  int64_t Total(const Member& member) const { return data_sets_[member.data_set].records * *epochs_; }

  std::vector<DataSet> data_sets_;
  std::optional<int64_t> epochs_;
  std::optional<Random> shuffle_;
  std::optional<int64_t> length_;
  std::vector<Stretch> stretches_;
};

}  // namespace boxwright
