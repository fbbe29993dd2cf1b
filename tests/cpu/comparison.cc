#include "cpu/comparison.h"

#include <algorithm>
#include <cmath>
#include <sstream>
#include <stdexcept>

#include "cpu/executor/device.h"

namespace boxwright::testing {
namespace {

constexpr double kTolerance = 1e-4;
// LibTorch's batch norm loses more where the variance is small.
constexpr double kToleranceOfOthers = 3e-4;
constexpr double kSafeCornerDistance = 3e-6;

struct Trial {
  Numbers numbers;
  TwinOutcome expected;
};

std::unique_ptr<Device> MakeTestDevice(ThreadPool& pool, const cpu::Tuning& tuning) {
  return make_other_device != nullptr ? make_other_device(pool, tuning.precision)
                                      : cpu::MakeDevice(pool, tuning);
}

// A gradient jumps if rounding takes a value round a corner, so draw until none is near one.
Trial DrawTrial(const Network& network, const Request& request) {
  for (uint64_t seed = 0; seed < 100; ++seed) {
    Trial trial = {network.Draw(seed)};
    trial.expected = RunTwin(network.graph, request, trial.numbers);
    if (!request.training || trial.expected.corner_distance > kSafeCornerDistance) return trial;
  }
  throw std::logic_error("every draw comes near a corner:" + network.Describe());
}

// Leaves NaNs in the workers' tiles and throughout the arena.
void Soil(Device& device, Executor& executor, const Request& request, Numbers numbers) {
  std::ranges::fill(numbers.weights, NAN);
  RunPass(executor, request, numbers);

  const auto floats = static_cast<int64_t>(executor.footprint().arena / sizeof(float)) + 1;
  Network copy;
  copy.Fetch(copy.Apply(op::Concat{}, {copy.Input({1, 1, 1, floats}, std::vector<float>(floats, NAN))}));
  RunPass(*device.Compile(copy.graph, copy.request), copy.request, copy.Draw(0));
}

double Largest(std::span<const double> values) {
  double largest = 0;
  for (const double value : values) largest = std::max(largest, std::abs(value));
  return largest;
}

// `least_scale` is for an array whose terms cancel, as the gradient of a bias before a batch norm does.
std::string Compare(const std::string& name, std::span<const float> actual, std::span<const double> expected,
                    double least_scale, double share) {
  const double tolerance = share * std::max(Largest(expected), least_scale);
  for (size_t i = 0; i < expected.size(); ++i) {
    if (std::abs(actual[i] - expected[i]) <= tolerance) continue;
    std::ostringstream text;
    text << name << "[" << i << "] is " << actual[i] << ", not " << expected[i] << " +- " << tolerance
         << "\n";
    return text.str();
  }
  return "";
}

std::string Compare(const Graph& graph, const Executor& executor, const Outcome& actual,
                    const TwinOutcome& expected, double tolerance) {
  std::string faults;
  for (const auto& [value, values] : expected.results) {
    const std::string name = "value " + std::to_string(value);
    if (executor.shape(value) != expected.shapes.at(value))
      return name + " is " + ToString(executor.shape(value));
    faults += Compare(name, actual.results.at(value), values, 1, tolerance);
  }
  const double least_scale = 0.1 * std::max(Largest(expected.gradients), 1.0);
  for (const Variable& variable : graph.variables()) {
    faults += Compare("the gradient of " + variable.path, variable.In(std::span(actual.gradients)),
                      variable.In(std::span(expected.gradients)),
                      variable.role == Variable::Role::kFrozen ? 0 : least_scale, tolerance);
  }
  return faults;
}

std::string Check(const Graph& graph, const Request& request, const cpu::Tuning& tuning, const Trial& trial,
                  double tolerance) {
  Outcome first;
  for (const int threads : {1, 2, 3}) {
    ThreadPool pool(threads);
    const std::unique_ptr<Device> device = MakeTestDevice(pool, tuning);
    const std::unique_ptr<Executor> executor = device->Compile(graph, request);
    // The run on two threads is the one with fresh memory.
    if (threads != 2) Soil(*device, *executor, request, trial.numbers);
    const Outcome outcome = RunPass(*executor, request, trial.numbers);
    if (threads == 1) {
      first = outcome;
      if (std::string faults = Compare(graph, *executor, first, trial.expected, tolerance); !faults.empty())
        return faults;
    } else if (outcome != first) {
      return "the bits differ on " + std::to_string(threads) + " threads\n";
    }
    if (!request.training) continue;
    Request tight = request;
    tight.arena_limit = executor->footprint().arena * (threads - 1) * 9 / 20;
    const std::unique_ptr<Executor> recomputing = device->Compile(graph, tight);
    Soil(*device, *recomputing, tight, trial.numbers);
    if (RunPass(*recomputing, tight, trial.numbers) != first)
      return "the bits differ when values are recomputed\n";
  }
  return "";
}

std::string Check(const Network& network, const std::vector<cpu::Tuning>& tunings, double tolerance) {
  for (const bool training : {false, true}) {
    Request request = network.request;
    request.training = training;
    const Trial trial = DrawTrial(network, request);
    for (const cpu::Tuning& tuning : tunings) {
      const std::string faults = Check(network.graph, request, tuning, trial, tolerance);
      if (faults.empty()) continue;
      return faults + (training ? "in training" : "in inference") + ", with tiles of at least " +
             std::to_string(tuning.min_tile_rows) + " rows, in:" + network.Describe();
    }
  }
  return "";
}

}  // namespace

Outcome RunPass(Executor& executor, const Request& request, const Numbers& numbers) {
  executor.Begin(numbers.weights, numbers.random);
  for (const auto& [value, values] : numbers.feeds) executor.Feed(value, values);
  std::map<Value, std::span<const float>> fetched;
  for (const Value value : request.results) fetched[value] = executor.Fetch(value);
  for (const Value value : request.losses) fetched[value] = executor.Fetch(value);
  Outcome outcome = {.gradients = std::vector<float>(numbers.weights.size())};
  if (request.training) executor.Backward(outcome.gradients);
  // Copied only now, because they must outlast Backward.
  for (const auto& [value, values] : fetched) outcome.results[value].assign(values.begin(), values.end());
  return outcome;
}

Outcome RunOnce(const Network& network, const Numbers& numbers) {
  ThreadPool pool(1);
  return RunPass(*MakeTestDevice(pool, {})->Compile(network.graph, network.request), network.request,
                 numbers);
}

std::string Disagreement(const Network& network) {
  if (make_other_device != nullptr) return Check(network, {cpu::Tuning()}, kToleranceOfOthers);
  return Check(network, {cpu::Tuning(), kManyParts, kManySlices, kAlwaysWinograd}, kTolerance);
}

std::string DisagreementInBfloat16(const Network& network, double tolerance) {
  std::vector<cpu::Tuning> tunings = {cpu::Tuning(), kManyParts, kManySlices};
  if (make_other_device != nullptr) tunings.resize(1);
  for (cpu::Tuning& tuning : tunings) tuning.precision = Precision::kBf16;
  return Check(network, tunings, tolerance);
}

}  // namespace boxwright::testing
