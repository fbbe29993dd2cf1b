#pragma once

#include <map>
#include <set>
#include <vector>

#include "base/overloaded.h"
#include "cpu/tuning.h"
#include "graph/binding.h"

namespace boxwright::cpu {

template <typename T>
concept EpilogueOp = OneOf<T, op::Bias, op::BatchNorm, op::Activation>;

// Their results are a network's features, which can do with fewer digits.
template <typename T>
concept FeatureOp = EpilogueOp<T> || KernelOp<T> ||
                    OneOf<T, op::MaxPool, op::AveragePool, op::Add, op::Blend, op::Gate, op::Dropout,
                          op::Concat, op::Upsample, op::CropAndResize>;

// What in a bound graph is stored or computed otherwise than as it is written.
struct Patterns {
  Patterns(const Graph& graph, const std::vector<BoundValue>& values, bool training, const Tuning& tuning);

  std::vector<bool> plain;   // They are stored with no epilogue.
  std::vector<bool> floats;  // They are stored as floats at any precision.
  // They are left to their one reader: a concatenation to a 1x1 layer, a branch to its residual sum, and an
  // expansion to its depthwise layer.
  std::set<Value> deferred;
  // For a sum or a depthwise layer: the deferred 1x1 layer that it computes, and then that layer's epilogue.
  std::map<Value, std::vector<Value>> chain_of;
  // 1x1 layers on crops. Both are linear, so these run on the smaller map that the crops are cut from.
  std::set<Value> before_crop;
};

}  // namespace boxwright::cpu
