#include "comparison.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "storage/system/path.h"

namespace boxwright::parity {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

}  // namespace

Comparison::Comparison(const std::string& folder, MachineOptions machine)
    : folder_(folder), machine_(std::move(machine)), file_(JoinPath(folder, "expected.safetensors")) {}

void Comparison::Add(std::string name, double error, double allowed) {
  checks_.push_back({std::move(name), std::isnan(error) ? kInfinity : error, allowed});
}

void Comparison::Absolute(const std::string& name, std::span<const float> ours, double allowed) {
  Add(name, LargestDifference(ours, Recorded(name)), allowed);
}

void Comparison::Relative(const std::string& name, std::span<const float> ours, double allowed) {
  const std::vector<float> theirs = Recorded(name);
  double largest = std::numeric_limits<float>::min();
  for (const float value : theirs) largest = std::max<double>(largest, std::abs(value));
  Add(name, LargestDifference(ours, theirs) / largest, allowed);
}

double LargestDifference(std::span<const float> ours, std::span<const float> theirs) {
  if (ours.size() != theirs.size()) return kInfinity;
  double largest = 0;
  for (size_t i = 0; i < ours.size(); ++i) {
    const double difference = std::abs(double{ours[i]} - theirs[i]);
    largest = std::max(largest, std::isnan(difference) ? kInfinity : difference);
  }
  return largest;
}

}  // namespace boxwright::parity
