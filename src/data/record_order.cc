#include "data/record_order.h"

#include <algorithm>
#include <bit>
#include <ranges>

#include "base/error.h"

namespace boxwright {
namespace {

constexpr int kShareBits = 32;
constexpr uint64_t kWholeShare = uint64_t{1} << kShareBits;

}  // namespace

// A Feistel network over a power of four, applied again until the result is in range.
int64_t Permute(int64_t index, int64_t size, Random key) {
  constexpr int kRounds = 8;
  constexpr int kMinHalfBits = 4;  // Narrower halves would favour some orders of a small set.
  const int half_bits =
      std::max((static_cast<int>(std::bit_width<uint64_t>(size - 1)) + 1) / 2, kMinHalfBits);
  const uint64_t mask = (uint64_t{1} << half_bits) - 1;
  uint64_t value = index;
  do {
    Random round_keys = key;
    uint64_t left = value >> half_bits;
    uint64_t right = value & mask;
    for (int round = 0; round < kRounds; ++round) {
      left ^= Mix(round_keys.Bits() + right) & mask;
      std::swap(left, right);
    }
    value = left << half_bits | right;
  } while (value >= static_cast<uint64_t>(size));
  return static_cast<int64_t>(value);
}

int64_t RecordOrder::Member::TakenOf(int64_t positions) const {
  return static_cast<int64_t>((static_cast<__uint128_t>(positions) * share + kWholeShare / 2) >> kShareBits);
}

RecordOrder::RecordOrder(std::vector<DataSet> data_sets, std::optional<int64_t> epochs,
                         std::optional<Random> shuffle)
    : data_sets_(std::move(data_sets)), epochs_(epochs), shuffle_(shuffle) {
  std::vector<Member> members(data_sets_.size());
  for (size_t i = 0; i < members.size(); ++i) members[i].data_set = static_cast<int>(i);
  int64_t start = 0;
  while (!members.empty()) {
    SetShares(members);
    stretches_.push_back({start, members});
    if (!epochs_) return;

    // Bisects for the longest stretch in which no member runs out.
    int64_t fits = 0;
    int64_t too_long = 1;
    for (const Member& member : members) too_long += Total(member);
    while (too_long - fits > 1) {
      const int64_t middle = fits + (too_long - fits) / 2;
      (After(members, middle) ? fits : too_long) = middle;
    }
    start += fits;
    members = *After(members, fits);
    std::erase_if(members, [&](const Member& member) { return member.taken_before == Total(member); });
  }
  length_ = start;
}

void RecordOrder::SetShares(std::vector<Member>& members) const {
  double from_here = 0;
  for (Member& member : members | std::views::reverse) {
    const double weight = data_sets_[member.data_set].weight;
    from_here += weight;
    member.share = static_cast<uint64_t>(weight / from_here * kWholeShare);
  }
}

std::optional<std::vector<RecordOrder::Member>> RecordOrder::After(std::vector<Member> members,
                                                                   int64_t positions) const {
  for (Member& member : members) {
    const int64_t taken = member.TakenOf(positions);
    positions -= taken;
    member.taken_before += taken;
    if (member.taken_before > Total(member)) return std::nullopt;
  }
  return members;
}

RecordOrder::Choice RecordOrder::At(int64_t position) const {
  Require(position >= 0 && (!length_ || position < *length_), "the position lies outside the stream");
  const Stretch& stretch = *std::prev(std::ranges::upper_bound(stretches_, position, {}, &Stretch::start));
  int64_t rank = position - stretch.start;
  auto member = stretch.members.begin();
  // The last member's share is whole, so it takes whatever reaches it.
  for (; member->TakenOf(rank + 1) == member->TakenOf(rank); ++member) rank -= member->TakenOf(rank);

  const int64_t turn = member->taken_before + member->TakenOf(rank);
  const int64_t records = data_sets_[member->data_set].records;
  if (!shuffle_) return {member->data_set, turn % records};
  return {member->data_set,
          Permute(turn % records, records, shuffle_->Fork(member->data_set).Fork(turn / records))};
}

}  // namespace boxwright
