#include "engine/weights/starting.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <functional>
#include <set>
#include <utility>
#include <vector>

#include "models/detectors/dialects.h"

namespace boxwright {
namespace {

using Scope = StartingWeights::Scope;

class Loader {
 public:
  Loader(const WeightSource& source, const StartingWeights& settings, const Network& network)
      : source_(source), settings_(settings), network_(network), loads_(network.origins.size()) {}

  // Calls `read` for each variable that is to be loaded.
  LoadReport Load(const std::function<void(VariableId, const Variable&)>& read) && {
    CompareVersions();
    ChooseBackbone();
    if (source_.holds_detector()) {
      ChooseNeck();
      if (settings_.scope == Scope::kFull) ChooseHeads();
    } else if (settings_.scope != Scope::kClassification) {
      WarnOfType("holds a backbone alone, so that is all that is loaded", "classification");
    }
    for (VariableId id = 0; id < std::ssize(loads_); ++id) {
      if (loads_[id]) read(id, variable(id));
    }
    return {Summary(), findings_};
  }

 private:
  const Variable& variable(VariableId id) const { return network_.graph.variables()[id]; }
  bool Fits(VariableId id) const { return source_.Find(network_, id).shape == variable(id).shape; }

  std::vector<VariableId> IdsOf(Part part) const {
    std::vector<VariableId> ids;
    for (VariableId id = 0; id < std::ssize(loads_); ++id) {
      if (network_.origins[id].part == part) ids.push_back(id);
    }
    return ids;
  }

  // Chooses all of a part, or else nothing and returns why.
  std::optional<std::string> ChooseWhole(Part part) {
    for (const VariableId id : IdsOf(part)) {
      if (Fits(id)) continue;
      const WeightSource::Match match = source_.Find(network_, id);
      return fmt::format("the model's {} has shape {}, but {} {}", variable(id).label,
                         ToString(variable(id).shape), source_.name(),
                         match.shape ? fmt::format("has {} for it, as {}", ToString(*match.shape), match.name)
                                     : "has no " + match.name);
    }
    for (const VariableId id : IdsOf(part)) loads_[id] = true;
    return std::nullopt;
  }

  // Of weights from other libraries, neither version is true.
  void CompareVersions() {
    const int version = source_.is_tf2() ? 2 : 1;
    if (settings_.version.value_or(version) == version ||
        (!source_.is_tf2() && source_.dialect() != Dialect::kSlim))
      return;
    findings_.push_back(
        {Severity::kWarning, "checkpoint-version", settings_.where,
         fmt::format(
             "fine_tune_checkpoint_version is V{}, but {} is from TensorFlow {}, and is loaded as such",
             3 - version, source_.name(), version),
         fmt::format("Set fine_tune_checkpoint_version: V{}.", version)});
  }

  void ChooseBackbone() {
    std::optional<std::string> fault = ChooseWhole(Part::kBackbone);
    if (const std::optional<std::string> surplus = source_.SurplusLayer(network_); surplus && !fault) {
      fault = fmt::format("{} has {}, which the model lacks", source_.name(), *surplus);
    }
    if (!fault) return;
    throw Error(
        "checkpoint-mismatch", settings_.where, "the weights are for another backbone: " + *fault,
        "Give feature_extractor the type, depth_multiplier and min_depth that they were trained with, or use "
        "other weights.");
  }

  void ChooseNeck() {
    const std::optional<std::string> fault = ChooseWhole(Part::kNeck);
    if (settings_.scope == Scope::kClassification) {
      if (!fault) WarnOfType("holds a detector, so all but its heads are loaded", "detection");
    } else if (fault) {
      throw Error("checkpoint-mismatch", settings_.where, "the weights are for another detector: " + *fault,
                  "Use the feature_extractor that they were trained with. To load the backbone alone, set "
                  "fine_tune_checkpoint_type: \"classification\".");
    }
  }

  void ChooseHeads() {
    std::set<std::string> fresh;
    for (const VariableId id : IdsOf(Part::kHead)) {
      loads_[id] = Fits(id);
      if (!loads_[id]) fresh.insert(variable(id).label.substr(0, variable(id).label.rfind('/')));
    }
    if (fresh.empty()) return;
    findings_.push_back(
        {Severity::kWarning, "checkpoint-heads-afresh", settings_.where,
         fmt::format("these layers of the heads start afresh, since the checkpoint's differ, as they "
                     "do for another number of classes or anchors: {}",
                     fmt::join(fresh, ", ")),
         "This is right for new classes. Otherwise use the config that it was trained with."});
  }

  void WarnOfType(std::string_view fact, std::string_view type) {
    findings_.push_back({Severity::kWarning, "checkpoint-type", settings_.where,
                         fmt::format("{} {}", source_.name(), fact),
                         fmt::format("Set fine_tune_checkpoint_type: \"{}\".", type)});
  }

  std::string Summary() const {
    constexpr std::array kNames = {"the backbone", "the neck", "the heads"};
    std::vector<std::string> loaded;
    std::vector<std::string> fresh;
    for (const Part part : {Part::kBackbone, Part::kNeck, Part::kHead}) {
      const std::vector<VariableId> ids = IdsOf(part);
      const int64_t count = std::ranges::count_if(ids, [&](VariableId id) { return loads_[id]; });
      const auto describe = [&](int64_t some) {
        return fmt::format("{}{} ({} variables)", some < std::ssize(ids) ? "part of " : "",
                           kNames.at(static_cast<int>(part)), some);
      };
      if (count > 0) loaded.push_back(describe(count));
      if (count < std::ssize(ids)) fresh.push_back(describe(std::ssize(ids) - count));
    }
    if (fresh.empty()) fresh = {"nothing"};
    return fmt::format("Loaded from {}: {}. Starting afresh: {}.", source_.name(), fmt::join(loaded, ", "),
                       fmt::join(fresh, ", "));
  }

  const WeightSource& source_;
  const StartingWeights& settings_;
  const Network& network_;
  std::vector<bool> loads_;
  Findings findings_;
};

}  // namespace

void InitializeWeights(const Graph& graph, Random random, ThreadPool& pool, std::span<float> weights) {
  pool.ParallelFor(std::ssize(graph.variables()), [&](int64_t id, int) {
    const Variable& variable = graph.variables()[id];
    Initialize(variable, random.Fork(variable.path), variable.In(weights));
  });
}

LoadReport LoadStartingWeights(const WeightSource& source, const StartingWeights& settings,
                               const Network& network, std::span<float> weights) {
  return Loader(source, settings, network).Load([&](VariableId id, const Variable& variable) {
    source.Read(network, id, variable.In(weights));
  });
}

Findings MatchStartingWeights(const WeightSource& source, const StartingWeights& settings,
                              const Network& network) {
  return Loader(source, settings, network).Load([](VariableId, const Variable&) {}).findings;
}

Findings VerifyStartingWeights(const WeightSource& source, const StartingWeights& settings,
                               const Network& network) {
  std::vector<float> values;
  const auto read = [&](VariableId id, const Variable& variable) {
    values.resize(ElementCount(variable.shape));
    source.Read(network, id, values);
  };
  return Loader(source, settings, network).Load(read).findings;
}

Finding Portability(const Network& network, const ModelSettings& model, std::string where) {
  if (AgreesWithOriginal(network, model)) {
    return {Severity::kAdvice, "weights-portable", std::move(where),
            "the original builds the same network on TensorFlow 2, so it can use the result",
            "There, the feature_extractor's type must be a TensorFlow 2 name."};
  }
  return {Severity::kWarning, "weights-not-portable", std::move(where),
          "this needs a network that differs from TensorFlow 2's, so the original cannot use the result: it "
          "would refuse it, or load it and detect wrongly",
          "Boxwright's own commands need nothing more, since the checkpoints record the difference. To go "
          "back to the original, start from one of its TensorFlow 2 checkpoints."};
}

}  // namespace boxwright
