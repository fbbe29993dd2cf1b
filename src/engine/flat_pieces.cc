#include "engine/flat_pieces.h"

#include <algorithm>
#include <cmath>

namespace boxwright {

std::vector<FlatPiece> FlatPieces(const Graph& graph) {
  constexpr int64_t kFloats = 16384;
  std::vector<FlatPiece> pieces;
  for (const Variable& variable : graph.variables()) {
    const int64_t end = variable.offset + variable.size();
    for (int64_t begin = variable.offset; begin < end; begin += kFloats) {
      pieces.push_back({&variable, {begin, std::min(begin + kFloats, end)}});
    }
  }
  return pieces;
}

std::vector<Range> MovingRanges(const Graph& graph) {
  constexpr int64_t kLongestGap = 1 << 16;
  std::vector<Range> ranges;
  for (const Variable& variable : graph.variables()) {
    if (variable.role == Variable::Role::kFrozen) continue;
    if (ranges.empty() || variable.offset > ranges.back().end + kLongestGap)
      ranges.push_back({variable.offset});
    ranges.back().end = variable.offset + variable.size();
  }
  return ranges;
}

double PenaltyOf(const FlatPiece& piece, std::span<const float> weights) {
  const Penalty penalty = piece.variable->penalty;
  if (penalty.l1 == 0 && penalty.l2 == 0) return 0;
  const std::span<const float> w = piece.In(weights);
  return SumOf(std::ssize(w),
               [&](int64_t i) { return penalty.l1 * std::abs(w[i]) + 0.5F * penalty.l2 * w[i] * w[i]; });
}

}  // namespace boxwright
