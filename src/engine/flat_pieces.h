#pragma once

#include <span>
#include <vector>

#include "base/arithmetic.h"
#include "graph/graph.h"

namespace boxwright {

// Part of one variable, as a range of the flat arrays: as much as a thread should take at a time.
struct FlatPiece {
  const Variable* variable;
  Range range;

  template <typename T>
  std::span<T> In(std::span<T> flat) const {
    return flat.subspan(range.begin, range.size());
  }
};

std::vector<FlatPiece> FlatPieces(const Graph& graph);
// A few ranges that cover all the variables which a step changes, and leave out long runs of frozen ones.
std::vector<Range> MovingRanges(const Graph& graph);

// Of term(0) to term(count - 1), in a fixed order that can be vectorised.
template <typename Term>
double SumOf(int64_t count, const Term& term) {
  constexpr int kLanes = 16;
  float lanes[kLanes] = {};
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    for (int lane = 0; lane < kLanes; ++lane) lanes[lane] += term(i + lane);
  }
  double sum = 0;
  for (; i < count; ++i) sum += term(i);
  for (const float lane : lanes) sum += lane;
  return sum;
}

// What the L1 and L2 penalties of a piece add to the loss.
double PenaltyOf(const FlatPiece& piece, std::span<const float> weights);

}  // namespace boxwright
