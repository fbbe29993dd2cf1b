#include "cpu/executor/patterns.h"

#include <algorithm>
#include <optional>

#include "cpu/steps/steps.h"
#include "cpu/steps/three_lines.h"

namespace boxwright::cpu {
namespace {

class Finder {
 public:
  Finder(const Graph& graph, const std::vector<BoundValue>& values, bool training)
      : graph_(graph), values_(values), training_(training), readers_(values.size()) {
    for (Value value = 0; value < std::ssize(values); ++value) {
      if (!IsComputed(value)) continue;
      for (const Value input : Inputs(value)) readers_[input].push_back(value);
    }
  }

  template <typename T>
  const T* OpOf(Value value) const {
    return IsComputed(value) ? std::get_if<T>(&graph_.nodes()[value].op) : nullptr;
  }
  const std::vector<Value>& Inputs(Value value) const { return graph_.nodes()[value].inputs; }

  bool IsPlain(Value value) const {
    return values_[value].is_result || std::ranges::any_of(readers_[value], [&](Value reader) {
             return std::visit([]<typename T>(const T&) { return NeedsPlainInputs<T>; },
                               graph_.nodes()[reader].op);
           });
  }

  // Predictions are, and so is whatever a float is an epilogue of. `floats` is known for later values.
  bool IsFloat(Value value, const std::vector<bool>& floats) const {
    const auto needs_floats = [&](Value reader) {
      return std::visit(
          [&]<typename T>(const T&) { return OneOf<T, op::JoinRows> || (EpilogueOp<T> && floats[reader]); },
          graph_.nodes()[reader].op);
    };
    const bool is_feature =
        std::visit([]<typename T>(const T&) { return FeatureOp<T>; }, graph_.nodes()[value].op);
    // A single channel is a loss or a score, whose sums may cancel.
    return !is_feature || graph_.channels(value) == 1 || values_[value].fed || IsPlain(value) ||
           std::ranges::any_of(readers_[value], needs_floats);
  }

  bool IsLooseConcat(Value value) const {
    if (OpOf<op::Concat>(value) == nullptr || !HasOneReader(value) || !IsPointwise(readers_[value][0]))
      return false;
    const std::vector<Value>& parts = Inputs(value);
    return parts.size() <= kMostConvInputs && std::ranges::all_of(parts, [&](Value part) {
             return std::ranges::count(parts, part) == 1 &&
                    values_[part].has_gradient == values_[parts[0]].has_gradient;
           });
  }

  bool GoesBeforeCrop(Value value) const {
    if (!IsPointwise(value)) return false;
    const Value crops = Inputs(value)[0];
    if (OpOf<op::CropAndResize>(crops) == nullptr || 2 * Rows(Inputs(crops)[0]) > Rows(crops)) return false;
    // The crops are still made, and something has to fill their gradient.
    return std::ranges::any_of(readers_[crops], [&](Value reader) {
      return Inputs(reader)[0] == crops && !IsPointwise(reader) &&
             values_[reader].has_gradient == values_[crops].has_gradient;
    });
  }

  // Whether this input of a sum is a 1x1 layer, and its bias or frozen batch norm, that the sum can compute.
  bool IsBranch(Value sum, int index) const {
    const Value last = Inputs(sum)[index];
    const Value shortcut = Inputs(sum)[1 - index];
    if (!IsFixedAffine(last) || !HasOneReader(last) || (index == 0 && OpOf<op::Add>(sum)->scale != 1))
      return false;
    const Value layer = Inputs(last)[0];
    if (!IsPointwise(layer) || !HasOneReader(layer) || GoesBeforeCrop(layer)) return false;
    const Value source = Inputs(layer)[0];
    if (source == shortcut || (IsLooseConcat(source) && std::ranges::contains(Inputs(source), shortcut)))
      return false;
    // Folding takes a pass over the weights, to save some over the output.
    if (Rows(layer) < graph_.channels(source)) return false;
    if (!values_[sum].has_gradient) return true;
    return HasOneReader(sum) && IsRelu(readers_[sum][0]) &&
           graph_.variables()[OpOf<op::Conv>(layer)->kernel].role == Variable::Role::kTrained;
  }

  // The 1x1 layer whose output, after a fixed affine and an activation, a depthwise layer can make for
  // itself.
  std::optional<Value> Expansion(Value value, const Tuning& tuning) const {
    const auto* depthwise = OpOf<op::Depthwise>(value);
    if (depthwise == nullptr || !SuitsThreeLines(depthwise->window) || values_[value].has_gradient) return {};
    const Value wide = Inputs(value)[0];
    if (!IsRelu(wide) || !HasOneReader(wide)) return {};
    const Value affine = Inputs(wide)[0];
    if (!IsFixedAffine(affine) || !HasOneReader(affine)) return {};
    const Value layer = Inputs(affine)[0];
    if (!IsPointwise(layer) || !HasOneReader(layer) || GoesBeforeCrop(layer) ||
        IsLooseConcat(Inputs(layer)[0]))
      return {};
    // Each band makes the lines around its own as well, which only cheap lines and tall bands repay.
    const Shape& shape = values_[wide].shape;
    const bool pays = graph_.channels(Inputs(layer)[0]) <= kMostCheapChannels &&
                      shape[0] * shape[1] >= tuning.min_band_lines * tuning.wanted_pieces();
    return pays ? std::optional(layer) : std::nullopt;
  }

 private:
  static constexpr int kMostCheapChannels = 48;

  bool IsRelu(Value value) const {
    const auto* activation = OpOf<op::Activation>(value);
    return activation != nullptr && activation->kind != ActivationKind::kNone && !IsCurve(activation->kind);
  }

  bool IsFixedAffine(Value value) const {
    const auto* norm = OpOf<op::BatchNorm>(value);
    return OpOf<op::Bias>(value) != nullptr || (norm != nullptr && !(training_ && norm->batch_statistics));
  }

  bool IsComputed(Value value) const { return values_[value].needed && !values_[value].fed; }
  bool HasOneReader(Value value) const { return readers_[value].size() == 1 && !values_[value].is_result; }
  int64_t Rows(Value value) const { return ElementCount(values_[value].shape) / values_[value].shape.back(); }

  bool IsPointwise(Value value) const {
    const auto* conv = OpOf<op::Conv>(value);
    return conv != nullptr && conv->window.taps() == 1 && conv->window.stride == 1;
  }

  const Graph& graph_;
  const std::vector<BoundValue>& values_;
  bool training_;
  std::vector<std::vector<Value>> readers_;
};

}  // namespace

Patterns::Patterns(const Graph& graph, const std::vector<BoundValue>& values, bool training,
                   const Tuning& tuning)
    : plain(values.size()), floats(values.size()) {
  const Finder finder(graph, values, training);
  const auto defer_chain = [&](Value reader, Value first, Value last) {
    std::vector<Value>& chain = chain_of[reader] = {last};
    while (chain.front() != first) chain.insert(chain.begin(), finder.Inputs(chain.front())[0]);
    deferred.insert(chain.begin(), chain.end());
  };
  for (auto value = static_cast<Value>(values.size()) - 1; value >= 0; --value) {
    plain[value] = finder.IsPlain(value);
    floats[value] = finder.IsFloat(value, floats);
    if (finder.IsLooseConcat(value)) deferred.insert(value);
    if (finder.GoesBeforeCrop(value)) before_crop.insert(value);
    if (const std::optional<Value> layer = finder.Expansion(value, tuning)) {
      defer_chain(value, *layer, finder.Inputs(value)[0]);
    }
    if (finder.OpOf<op::Add>(value) == nullptr) continue;
    for (const int index : {1, 0}) {
      if (chain_of.contains(value) || !finder.IsBranch(value, index)) continue;
      const Value last = finder.Inputs(value)[index];
      defer_chain(value, finder.Inputs(last)[0], last);
    }
  }
}

}  // namespace boxwright::cpu
