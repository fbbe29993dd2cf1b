#pragma once

#include <span>
#include <string>
#include <vector>

#include "comparison.h"
#include "graph/graph.h"

namespace boxwright::parity {

// A case's variables.tsv, joined with our variables: how to fill them, and how to compare their digests.
class Variables {
 public:
  // Throws if the two differ in a key or a shape.
  Variables(Comparison& comparison, const Graph& graph);

  void Fill(std::span<float> weights) const;
  void CompareWeights(std::span<const float> weights) const;
  void CompareGradients(std::span<const float> gradients, double global_norm) const;
  void CompareChanges(std::span<const float> changes) const;

 private:
  struct Row {
    std::string key;
    const Variable* variable;
    double centre;
    double spread;
  };
  // How far each part of one variable's digest lies from the recorded one, whose norm is `scale`.
  struct Errors {
    double scale, norm, first, probe;

    double largest() const { return std::max({norm, first, probe}); }
  };

  std::vector<Errors> DigestErrors(const std::string& name, std::span<const float> flat,
                                   bool trained_only) const;
  bool IsTrained(size_t row) const { return rows_[row].variable->role == Variable::Role::kTrained; }

  Comparison& comparison_;
  uint64_t seed_;
  std::vector<Row> rows_;
};

}  // namespace boxwright::parity
