#include "variables.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <sstream>

#include "base/error.h"
#include "formats/object_graph.h"
#include "storage/input_file.h"
#include "storage/system/path.h"

namespace boxwright::parity {
namespace {

constexpr int kFirstValues = 8;

// In [-1, 1).
double NextUnit(Random& random) { return static_cast<double>(random.Bits() >> 40) * 0x1p-23 - 1; }

// Keeps the largest error of a kind, and the variable that has it.
class Worst {
 public:
  void Add(double error, const std::string& label) {
    if (!(error <= error_) && !std::isnan(error_)) {
      error_ = error;
      label_ = label;
    }
  }
  void Report(Comparison& comparison, const std::string& name, double allowed) const {
    comparison.Add(fmt::format("{} of {}", name, label_), error_, allowed);
  }

 private:
  double error_ = 0;
  std::string label_ = "all";
};

}  // namespace

Variables::Variables(Comparison& comparison, const Graph& graph)
    : comparison_(comparison), seed_(comparison.file().Read<int64_t>("seed").at(0)) {
  std::map<std::string, const Variable*> ours;
  for (const Variable& variable : graph.variables()) ours[VariableKey(variable.path)] = &variable;
  std::istringstream table(ReadFile(JoinPath(comparison.folder(), "variables.tsv"), 1 << 26));
  std::string line;
  std::getline(table, line);
  Worst penalties;
  while (std::getline(table, line)) {
    Row row = {};
    std::string shape;
    int trainable = 0;
    double l2 = 0;
    std::istringstream(line) >> row.key >> shape >> trainable >> row.centre >> row.spread >> l2;
    const auto found = ours.extract(row.key);
    Require(!found.empty(), "we lack " + row.key);
    row.variable = found.mapped();
    Require(ToString(row.variable->shape) == "[" + shape + "]", "we have another shape for " + row.key);
    rows_.push_back(row);
    Require(IsTrained(rows_.size() - 1) == (trainable != 0), "we differ on training " + row.key);
    penalties.Add(std::abs(row.variable->penalty.l2 - l2) / std::max(l2, 1e-9), row.variable->label);
  }
  if (!ours.empty()) throw std::logic_error("the original lacks " + ours.begin()->first);
  penalties.Report(comparison, "l2", 1e-2);
}

void Variables::Fill(std::span<float> weights) const {
  for (const Row& row : rows_) {
    Random random(Hash(row.key) ^ seed_);
    for (float& weight : row.variable->In(weights))
      weight = static_cast<float>(row.centre + row.spread * NextUnit(random));
  }
}

std::vector<Variables::Errors> Variables::DigestErrors(const std::string& name, std::span<const float> flat,
                                                       bool trained_only) const {
  const std::vector<float> norms = comparison_.Recorded(name + "/norm");
  const std::vector<float> probes = comparison_.Recorded(name + "/probe");
  const std::vector<float> firsts = comparison_.Recorded(name + "/first");
  std::vector<Errors> errors;
  for (size_t i = 0; i < rows_.size(); ++i) {
    const std::span<const float> values =
        rows_[i].variable->In(flat).first(trained_only && !IsTrained(i) ? 0 : rows_[i].variable->size());
    Random random(Hash(rows_[i].key) ^ (seed_ + 1));
    double squares = 0;
    double probe = 0;
    for (const double value : values) {
      squares += value * value;
      probe += value * NextUnit(random);
    }
    const size_t count = std::min<size_t>(values.size(), kFirstValues);
    errors.push_back(
        {norms.at(i), std::abs(std::sqrt(squares) - norms[i]),
         LargestDifference(values.first(count), std::span(firsts).subspan(i * kFirstValues, count)),
         std::abs(probe - probes[i])});
  }
  return errors;
}

void Variables::CompareWeights(std::span<const float> weights) const {
  const std::vector<Errors> errors = DigestErrors("before", weights, false);
  Worst worst;
  for (size_t i = 0; i < errors.size(); ++i)
    worst.Add(errors[i].largest() / errors[i].scale, rows_[i].variable->label);
  worst.Report(comparison_, "before", 1e-6);
}

void Variables::CompareGradients(std::span<const float> gradients, double global_norm) const {
  const std::vector<Errors> errors = DigestErrors("grad", gradients, true);
  Worst predictors;
  Worst norms;
  Worst firsts;
  Worst probes;
  std::vector<double> all_probes;
  for (size_t i = 0; i < errors.size(); ++i) {
    if (!IsTrained(i)) continue;
    const std::string& label = rows_[i].variable->label;
    const double scale = errors[i].scale + 1e-5 * global_norm;
    if (label.contains("Predictor")) predictors.Add(errors[i].probe / scale, label);
    norms.Add(errors[i].norm / scale, label);
    firsts.Add(errors[i].first / scale, label);
    probes.Add(errors[i].probe / scale, label);
    all_probes.push_back(errors[i].probe / scale);
  }
  std::ranges::sort(all_probes);
  // With frozen batch norm, as in this case, a rounding near a ReLU's corner does not spread.
  const bool is_steady = BaseName(comparison_.folder()) == "faster_rcnn_inception_resnet_v2";
  predictors.Report(comparison_, "grad/probe", 3e-3);
  comparison_.Add("grad/probe, median", all_probes.at(all_probes.size() / 2), is_steady ? 0.02 : 0.03);
  norms.Report(comparison_, "grad/norm", is_steady ? 0.02 : 0.06);
  firsts.Report(comparison_, "grad/first", is_steady ? 0.02 : 0.15);
  probes.Report(comparison_, "grad/probe", is_steady ? 0.02 : 0.25);
}

void Variables::CompareChanges(std::span<const float> changes) const {
  const std::vector<Errors> errors = DigestErrors("change", changes, false);
  const std::vector<float> before = comparison_.Recorded("before/norm");
  double squares = 0;
  for (size_t i = 0; i < errors.size(); ++i) squares += IsTrained(i) ? errors[i].scale * errors[i].scale : 0;
  Worst trained;
  Worst statistics;
  for (size_t i = 0; i < errors.size(); ++i) {
    const double scale = errors[i].scale + 1e-5 * (before[i] + (IsTrained(i) ? std::sqrt(squares) : 0));
    (IsTrained(i) ? trained : statistics).Add(errors[i].largest() / scale, rows_[i].variable->label);
  }
  trained.Report(comparison_, "change", 0.25);
  statistics.Report(comparison_, "change", 3e-3);
}

}  // namespace boxwright::parity
