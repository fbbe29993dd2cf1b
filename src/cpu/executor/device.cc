#include "cpu/executor/device.h"

#include <algorithm>

#include "base/error.h"
#include "base/stopwatch.h"
#include "cpu/executor/program.h"
#include "cpu/peak.h"

namespace boxwright::cpu {
namespace {

// An executor's tables: each tensor with its step, and the coefficients and sums of each of its channels.
constexpr int64_t kTensorBytes = 2048;
constexpr int64_t kChannelBytes = 48;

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
        training_(request.training),
        same_weights_(request.same_weights),
        resources_(resources),
        program_(cpu::Compile(graph, request, resources.tuning)),
        pass_{resources.pool, resources.workers} {}

  void Begin(std::span<const float> weights, PassRandom random) override {
    Require(std::ssize(weights) == graph_.flat_size(), "the weights do not fit the graph");
    pass_.has_prepared_weights =
        same_weights_ && resources_.user == this && next_step_ == program_.steps.size();
    if (std::ssize(resources_.arena.span()) < program_.arena_floats) GrowArena();
    for (Worker& worker : resources_.workers) worker.Reserve(program_.scratch);
    resources_.user = this;
    pass_.arena = resources_.arena.span().data();
    pass_.weights = weights;
    pass_.random = random;
    for (Tensor& tensor : program_.tensors) tensor.Begin(nullptr);
    for (const Action& action : WayBack()) {
      if (action.kind == Action::Kind::kBackward)
        StepOf(action).output().Begin(pass_.arena + action.gradient.offset);
    }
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
    const Profile::Phase phase(resources_.profile, "backward");
    pass_.gradients = gradients;
    for (const Value loss : losses_) {
      Tensor& tensor = *program_.tensor_of[loss];
      const float one = 1;
      if (tensor.has_gradient())
        tensor.Deposit({0, resources_.workers[0]}, Run(0, 1), {0, 1}, {&one, 1}, false);
    }
    for (const Action& action : WayBack())
      action.kind == Action::Kind::kBackward ? RunBackward(action) : RunForward(action);
  }

  const Shape& shape(Value value) const override { return program_.values[value].shape; }

  Footprint footprint() const override {
    int64_t tables = 0;
    for (const Tensor& tensor : program_.tensors) tables += kTensorBytes + kChannelBytes * tensor.channels();
    return {program_.arena_floats * kFloatBytes,
            (program_.scratch[0] + program_.scratch[1]) * kFloatBytes * resources_.pool.size(), tables,
            program_.work, program_.recomputed};
  }

 private:
  using Action = Timetable::Action;

  Step& StepOf(const Action& action) const { return *program_.steps[action.step]; }
  std::span<const Action> WayBack() const {
    return std::span(program_.actions).subspan(program_.steps.size());
  }

  void GrowArena() {
    resources_.arena = Pages(program_.arena_floats);
    if (resources_.profile == nullptr) return;
    // Else the layers that are first to touch it would seem slow.
    const Profile::Phase phase(resources_.profile, "taking memory");
    const std::span<float> arena = resources_.arena.span();
    const int64_t pieces = resources_.tuning.pieces;
    resources_.pool.ParallelFor(pieces, [&](int64_t piece, int) {
      const Range range = EvenPart(std::ssize(arena), pieces, piece);
      std::ranges::fill(arena.subspan(range.begin, range.size()), 0.F);
    });
  }

  void RunThrough(Value value) {
    const Profile::Phase phase(resources_.profile, training_ ? "forward" : "inference");
    Require(resources_.user == this, "another pass has begun on this device");
    for (; next_step_ < program_.steps.size() && program_.steps[next_step_]->value() <= value; ++next_step_) {
      RunForward(program_.actions[next_step_]);
    }
  }

  // When a step runs again, its epilogue keeps the coefficients that it has.
  void RunForward(const Action& action) {
    const Stopwatch stopwatch;
    Step& step = StepOf(action);
    const bool again = action.kind == Action::Kind::kAgain;
    for (const Operand& input : step.inputs()) Require(input->has_values(), "a step ran before its feed");
    step.forward_workspace = action.workspace;
    step.kept = action.kept;
    step.output().Place(pass_.arena + action.output.offset, pass_.weights, again);
    if (!again) step.output().OpenSums(resources_.tuning.pieces);
    step.Forward(pass_);
    if (!again) step.output().CloseWriting(pass_.weights);
    Record(action, again ? 0 : 1, stopwatch);
  }

  void RunBackward(const Action& action) {
    const Stopwatch stopwatch;
    Step& step = StepOf(action);
    step.workspace = action.workspace;
    step.output().epilogue.MoveStatistics(pass_.weights, pass_.gradients);
    if (step.output().has_gradient()) step.output().PrepareGradient(pass_.gradients);
    if (!step.runs_backward()) return;
    for (const Operand& input : step.inputs()) input->OpenSums(resources_.tuning.pieces);
    step.Backward(pass_);
    for (const Operand& input : step.inputs()) input->CloseDeposits();
    Record(action, (step.learns() ? 1 : 0) + (step.input().takes_gradient ? 1 : 0), stopwatch);
  }

  // `products` is how many times it has done the arithmetic of its layer.
  void Record(const Action& action, int products, const Stopwatch& stopwatch) const {
    Profile* profile = resources_.profile;
    if (profile == nullptr) return;
    const Step& step = StepOf(action);
    // A layer that has been moved before its crop still counts at the size of the crops.
    const double times = static_cast<double>(ElementCount(shape(step.value()))) /
                         static_cast<double>(ElementCount(step.output().shape()));
    const double operations = 2 * products * times * static_cast<double>(step.DirectMultiplications());
    LayerCost& layer = profile->layers[graph_.nodes()[step.value()].layer];
    Cost& cost = action.kind == Action::Kind::kForward ? layer.forward : layer.backward;
    cost = {cost.seconds + stopwatch.Seconds(), cost.operations + operations};
    layer.bytes = std::max(layer.bytes, step.output().stored_floats() * kFloatBytes);
    PhaseCost& phase = profile->current();
    const size_t steps = program_.steps.size();
    const size_t slot = action.kind == Action::Kind::kForward ? action.step : 2 * steps - 1 - action.step;
    phase.operations += operations;
    if (action.kind != Action::Kind::kAgain)
      phase.bytes = std::max(phase.bytes, program_.usage[slot] * kFloatBytes);
  }

  const Graph& graph_;
  std::vector<Value> losses_;
  bool training_;
  bool same_weights_;
  Resources& resources_;
  Program program_;
  Pass pass_;
  size_t next_step_ = 0;
};

class CpuDevice final : public Device {
 public:
  CpuDevice(ThreadPool& pool, const Tuning& tuning, Profile* profile)
      : resources_{pool, tuning, profile, std::vector<Worker>(pool.size())} {
    if (profile == nullptr) return;
    profile->peak = MeasurePeak(pool, tuning.precision);
    pool.Watch([profile](int64_t pieces, double seconds) { profile->AddLoop(pieces, seconds); });
  }

  std::unique_ptr<Executor> Compile(const Graph& graph, const Request& request) override {
    return std::make_unique<CpuExecutor>(graph, request, resources_);
  }

  void Release() override {
    resources_.arena = {};
    for (Worker& worker : resources_.workers) worker = {};
    resources_.user = nullptr;
  }

 private:
  Resources resources_;
};

}  // namespace

std::unique_ptr<Device> MakeDevice(ThreadPool& pool, const Tuning& tuning, Profile* profile) {
  return std::make_unique<CpuDevice>(pool, tuning, profile);
}

}  // namespace boxwright::cpu
