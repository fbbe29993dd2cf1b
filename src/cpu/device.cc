#include "cpu/device.h"

#include <ranges>

#include "base/error.h"
#include "base/stopwatch.h"
#include "cpu/program.h"

namespace boxwright::cpu {
namespace {

struct Resources {
  ThreadPool& pool;
  Tuning tuning;
  Profile* profile;
  std::vector<Worker> workers;
  Pages arena;
  const Executor* user = nullptr;  // Whose pass the arena holds.
};

class CpuExecutor final : public Executor {
 public:
  CpuExecutor(const Graph& graph, const Request& request, Resources& resources)
      : graph_(graph),
        losses_(request.losses),
        resources_(resources),
        program_(cpu::Compile(graph, request, resources.tuning)),
        pass_{resources.pool, resources.workers} {}

  void Begin(std::span<const float> weights, Random random) override {
    Require(std::ssize(weights) == graph_.flat_size(), "the weights do not fit the graph");
    if (std::ssize(resources_.arena.span()) < program_.arena_floats)
      resources_.arena = Pages(program_.arena_floats);
    resources_.user = this;
    pass_.arena = resources_.arena.span().data();
    pass_.weights = weights;
    pass_.random = random;
    for (Tensor& tensor : program_.tensors) tensor.Begin(pass_.arena);
    next_step_ = 0;
  }

  void Feed(Value value, std::span<const float> values) override {
    Require(program_.values[value].fed, "this value is not among the request's feeds");
    Require(std::ssize(values) == ElementCount(shape(value)), "a feed has the wrong size");
    program_.tensor_of[value]->Feed(values.data());
  }

  std::span<const float> Fetch(Value value) override {
    Require(program_.values[value].is_result, "this value is not among the request's results");
    RunThrough(value);
    return program_.tensor_of[value]->values();
  }

  void Backward(std::span<float> gradients) override {
    Require(std::ssize(gradients) == graph_.flat_size(), "the gradients do not fit the graph");
    RunThrough(static_cast<Value>(graph_.nodes().size()));
    pass_.gradients = gradients;
    for (const Value loss : losses_) {
      Tensor& tensor = *program_.tensor_of[loss];
      const float one = 1;
      if (tensor.has_gradient())
        tensor.Deposit({0, resources_.workers[0]}, Run(0, 1), {0, 1}, {&one, 1}, false);
    }
    for (const auto& step : std::views::reverse(program_.steps)) RunBackward(*step);
  }

  const Shape& shape(Value value) const override { return program_.values[value].shape; }
  int64_t bytes() const override { return program_.arena_floats * static_cast<int64_t>(sizeof(float)); }

 private:
  void RunThrough(Value value) {
    Require(resources_.user == this, "another pass has begun on this device");
    for (; next_step_ < program_.steps.size() && program_.steps[next_step_]->value() <= value; ++next_step_) {
      RunForward(*program_.steps[next_step_]);
    }
  }

  void RunForward(Step& step) {
    const Stopwatch stopwatch;
    for (const Operand& input : step.inputs()) Require(input->has_values(), "a step ran before its feed");
    step.output().OpenSums(resources_.tuning.pieces);
    step.Forward(pass_);
    step.output().CloseWriting(pass_.weights);
    if (resources_.profile != nullptr) TimeOf(step).forward += stopwatch.Seconds();
  }

  void RunBackward(Step& step) {
    const Stopwatch stopwatch;
    step.output().epilogue.MoveStatistics(pass_.weights, pass_.gradients);
    if (step.output().has_gradient()) step.output().PrepareGradient(pass_.gradients);
    if (!step.runs_backward()) return;
    for (const Operand& input : step.inputs()) input->OpenSums(resources_.tuning.pieces);
    step.Backward(pass_);
    for (const Operand& input : step.inputs()) input->CloseDeposits();
    if (resources_.profile != nullptr) TimeOf(step).backward += stopwatch.Seconds();
  }

  LayerTime& TimeOf(const Step& step) const {
    return (*resources_.profile)[graph_.nodes()[step.value()].layer];
  }

  const Graph& graph_;
  std::vector<Value> losses_;
  Resources& resources_;
  Program program_;
  Pass pass_;
  size_t next_step_ = 0;
};

class CpuDevice final : public Device {
 public:
  CpuDevice(ThreadPool& pool, const Tuning& tuning, Profile* profile)
      : resources_{pool, tuning, profile, std::vector<Worker>(pool.size())} {}

  std::unique_ptr<Executor> Compile(const Graph& graph, const Request& request) override {
    return std::make_unique<CpuExecutor>(graph, request, resources_);
  }

 private:
  Resources resources_;
};

}  // namespace

std::unique_ptr<Device> MakeDevice(ThreadPool& pool, const Tuning& tuning, Profile* profile) {
  return std::make_unique<CpuDevice>(pool, tuning, profile);
}

}  // namespace boxwright::cpu
