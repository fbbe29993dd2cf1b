#pragma once

#include <span>
#include <string>
#include <vector>

#include "formats/safetensors.h"
#include "train/rig.h"

namespace boxwright::parity {

// Collects how far one case's results lie from the recorded ones.
class Comparison {
 public:
  struct Check {
    std::string name;
    double error = 0;
    double allowed = 0;

    bool passed() const { return error <= allowed; }
  };

  Comparison(const std::string& folder, MachineOptions machine);

  const std::string& folder() const { return folder_; }
  const MachineOptions& machine() const { return machine_; }
  const SafetensorsReader& file() const { return file_; }
  std::vector<float> Recorded(const std::string& name) const { return file_.ReadAsFloat(name); }

  void Add(std::string name, double error, double allowed);
  // With the recorded tensor of this name. A wrong size or a NaN is an infinite error.
  void Absolute(const std::string& name, std::span<const float> ours, double allowed);
  // The error is divided by the recorded tensor's largest magnitude.
  void Relative(const std::string& name, std::span<const float> ours, double allowed);
  void Exact(const std::string& name, std::span<const float> ours) { Absolute(name, ours, 0); }

  const std::vector<Check>& checks() const { return checks_; }

 private:
  std::string folder_;
  MachineOptions machine_;
  SafetensorsReader file_;
  std::vector<Check> checks_;
};

double LargestDifference(std::span<const float> ours, std::span<const float> theirs);

// Each runs one kind of case.
void CompareModel(Comparison& comparison);
void CompareStartingWeights(Comparison& comparison);
void CompareImageResize(Comparison& comparison);
void CompareLearningRate(Comparison& comparison);
void CompareCocoMetrics(Comparison& comparison);

}  // namespace boxwright::parity
