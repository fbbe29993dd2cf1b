#include "cpu/program.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "base/error.h"
#include "cpu/steps/steps.h"
#include "graph/recomputing.h"

namespace boxwright::cpu {
namespace {

template <typename T>
concept EpilogueOp = OneOf<T, op::Bias, op::BatchNorm, op::Activation>;

// The values that must be stored with no epilogue.
std::vector<bool> FindPlainValues(const Graph& graph, const std::vector<BoundValue>& values) {
  std::vector<bool> plain(values.size());
  for (Value value = 0; value < std::ssize(values); ++value) {
    plain[value] = values[value].is_result;
    if (!values[value].needed || values[value].fed) continue;
    const Node& node = graph.nodes()[value];
    if (!std::visit([]<typename T>(const T&) { return NeedsPlainInputs<T>; }, node.op)) continue;
    for (const Value input : node.inputs) plain[input] = true;
  }
  return plain;
}

// Their results are a network's features, which can do with fewer digits.
template <typename T>
concept FeatureOp = EpilogueOp<T> || OneOf<T, op::Conv, op::Depthwise, op::MaxPool, op::AveragePool, op::Add,
                                           op::Dropout, op::Concat, op::Upsample, op::CropAndResize>;

// The values that are stored as floats at any precision: plain ones, predictions, and what they are folded into.
std::vector<bool> FindFloatValues(const Graph& graph, std::vector<bool> plain) {
  for (auto value = static_cast<Value>(plain.size()) - 1; value >= 0; --value) {
    const Node& node = graph.nodes()[value];
    std::visit(
        [&]<typename T>(const T&) {
          if (!FeatureOp<T>) plain[value] = true;
          if (!OneOf<T, op::JoinRows> && !(EpilogueOp<T> && plain[value])) return;
          for (const Value input : node.inputs) plain[input] = true;
        },
        node.op);
  }
  return plain;
}

// Turns nodes into steps, folding each bias, batch norm and activation into the tensor before it.
class Fuser {
 public:
  Fuser(const Graph& graph, bool training, const Tuning& tuning, Program& program)
      : graph_(graph),
        training_(training),
        tuning_(tuning),
        program_(program),
        plain_(FindPlainValues(graph, program.values)),
 floats_(FindFloatValues(graph, plain_)) {}

  void Add(Value value) {
    const BoundValue& bound = program_.values[value];
    if (bound.fed) {
      program_.tensor_of[value] = &NewTensor(value);
      return;
    }
    std::visit([&](const auto& op) { AddOp(op, value); }, graph_.nodes()[value].op);
    // Before any reader, so that they all share the copy, and whichever has a gradient deposits there.
    if (plain_[value]) MakePlain(value);
  }

 private:
  void AddOp(const op::Input&, Value) { throw std::logic_error("an input is not fed"); }

  template <EpilogueOp T>
  void AddOp(const T& op, Value value) {
    const Value source = graph_.nodes()[value].inputs[0];
    const BoundValue& before = program_.values[source];
    Tensor* tensor = program_.tensor_of[source];
    const bool is_ours = before.readers == 1 && !before.is_result && open_.contains(tensor);
    if (!is_ours || !tensor->epilogue.Absorb(op)) {
      tensor = &Copy(source, value);
      tensor->epilogue.Absorb(op);
    }
    if (program_.values[value].has_gradient) tensor->RequireGradient();
    program_.tensor_of[value] = tensor;
  }

  template <typename T>
  void AddOp(const T& op, Value value) {
    AddStep(op, value, OperandsOf(value), NewTensor(value));
  }

  // Both are linear, so a 1x1 layer on crops can run on the map that they are cut from, if that is smaller.
  void AddOp(const op::Conv& op, Value value) {
    const Value source = graph_.nodes()[value].inputs[0];
    const auto* crop = std::get_if<op::CropAndResize>(&graph_.nodes()[source].op);
    // The crops are still made, and their gradient needs one reader that is left to them.
    const bool commutes = crop != nullptr && !program_.values[source].fed && op.window.taps() == 1 &&
                          op.window.stride == 1 && HasOtherReader(source);
    if (!commutes) return AddOp<op::Conv>(op, value);
    std::vector<Operand> inputs = OperandsOf(source);
    if (2 * inputs[0]->rows() > program_.tensor_of[source]->rows()) return AddOp<op::Conv>(op, value);
    const bool flows = program_.values[value].has_gradient;
    Shape shape = inputs[0]->shape();
    shape.back() = graph_.channels(value);
    Tensor& map = program_.tensors.emplace_back(graph_, shape, Precision::kF32, flows, training_);
    AddStep(op, value, {{inputs[0].tensor, flows && inputs[0].takes_gradient}}, map);
    inputs[0] = {&map, flows};
    AddStep(*crop, value, std::move(inputs), NewTensor(value));
  }

  // Whether something other than a convolution reads a value, and passes it any gradient that it has.
  bool HasOtherReader(Value source) const {
    for (Value value = source; value < std::ssize(program_.values); ++value) {
      const Node& node = graph_.nodes()[value];
      const BoundValue& bound = program_.values[value];
      if (!bound.needed || bound.fed || std::holds_alternative<op::Conv>(node.op)) continue;
      if (node.inputs[0] == source && bound.has_gradient == program_.values[source].has_gradient) return true;
    }
    return false;
  }

  std::vector<Operand> OperandsOf(Value value) const {
    const Node& node = graph_.nodes()[value];
    std::vector<Operand> inputs;
    for (int i = 0; i < std::ssize(node.inputs); ++i) {
      const Value source = node.inputs[i];
      const bool flows = program_.values[value].has_gradient && PassesGradient(node.op, i);
      inputs.push_back({program_.tensor_of[source], flows && program_.values[source].has_gradient});
    }
    return inputs;
  }

  template <typename T>
  void AddStep(const T& op, Value value, std::vector<Operand> inputs, Tensor& output) {
    program_.steps.push_back(MakeStep(op, Parts(value, std::move(inputs), output)));
    program_.tensor_of[value] = &output;
    if (FeatureOp<T> || OneOf<T, op::SpatialMean, op::JoinRows, op::Columns>) open_.insert(&output);
  }

  void MakePlain(Value value) {
    if (!program_.tensor_of[value]->epilogue.empty()) program_.tensor_of[value] = &Copy(value, value);
  }

  // A copy of `source` that will stand for `value`.
  Tensor& Copy(Value source, Value value) {
    const bool flows = program_.values[value].has_gradient && program_.values[source].has_gradient;
    Tensor& output = NewTensor(value, flows);
    program_.steps.push_back(MakeCopy(Parts(value, {{program_.tensor_of[source], flows}}, output)));
    open_.insert(&output);
    return output;
  }

  Tensor& NewTensor(Value value) { return NewTensor(value, program_.values[value].has_gradient); }
  Tensor& NewTensor(Value value, bool has_gradient) {
    const Precision precision = floats_[value] ? Precision::kF32 : tuning_.precision;
    return program_.tensors.emplace_back(graph_, program_.values[value].shape, precision, has_gradient, training_);
  }

  StepParts Parts(Value value, std::vector<Operand> inputs, Tensor& output) const {
    return {graph_, tuning_, value, training_, output.has_gradient(), std::move(inputs), output};
  }

  const Graph& graph_;
  bool training_;
  const Tuning& tuning_;
  Program& program_;
  std::vector<bool> plain_;
  std::vector<bool> floats_;
  std::set<const Tensor*> open_;  // Their steps report what they write, so they can take an epilogue.
};

// What it costs to read or write a float of a tensor, in multiplications.
constexpr int64_t kCostOfMoving = 12;

std::vector<StepNeeds> NeedsOf(const Request& request, const Program& program) {
  std::vector<StepNeeds> all;
  std::map<const Tensor*, int> maker;  // Fed tensors have none.
  for (const auto& step : program.steps) {
    const Tensor& output = step->output();
    const int64_t size = ElementCount(output.shape());
    const auto self = static_cast<int>(all.size());
    StepNeeds needs = {.output = output.stored_floats(),
                       .gradient = output.has_gradient() ? output.stored_floats() : 0,
                       .kept = step->kept.size,
                       .forward_workspace = step->forward_workspace.size,
                       .backward_workspace = step->workspace.size,
                       .runs_backward = step->runs_backward(),
                       .work = step->Multiplications() + kCostOfMoving * size};
    for (int index = 0; index < std::ssize(step->inputs()); ++index) {
      const Operand& input = step->input(index);
      needs.work += kCostOfMoving * ElementCount(input->shape());
      const auto made = maker.find(input.tensor);
      if (made == maker.end()) continue;
      needs.forward_reads.push_back(made->second);
      const bool masks = input.takes_gradient && input->epilogue.gradient_needs_raw();
      if (masks || (step->runs_backward() && step->BackwardReads(index)))
        needs.backward_reads.push_back(made->second);
      if (input.takes_gradient) needs.deposits.push_back(made->second);
    }
    if (step->runs_backward() && output.epilogue.needs_moments()) needs.backward_reads.push_back(self);
    maker[&output] = self;
    all.push_back(std::move(needs));
  }
  for (const auto& [tensor, step] : maker) {
    const auto is_it = [&](Value value) { return program.tensor_of[value] == tensor; };
    all[step].is_loss = std::ranges::any_of(request.losses, is_it);
    all[step].is_result = all[step].is_loss || std::ranges::any_of(request.results, is_it);
  }
  return all;
}

void PlaceBuffers(const Request& request, Program& program) {
  const std::vector<StepNeeds> needs = NeedsOf(request, program);
  Timetable table = request.arena_limit ? FitTimetable(needs, *request.arena_limit / kFloatBytes, kLineFloats)
                                        : Timetable(needs);
  program.arena_floats = table.Pack(kLineFloats);
  program.actions = table.actions();
  program.usage = table.Usage();
  int64_t work = 1;
  // The way back takes two gradients.
  for (const StepNeeds& step : needs) work += step.work * (step.runs_backward ? 3 : 1);
  program.work = static_cast<double>(work + table.repeated_work());
  program.recomputed = static_cast<double>(table.repeated_work()) / static_cast<double>(work);
  for (const auto& step : program.steps) program.scratch = Larger(program.scratch, step->Scratch());
}

// The first deposit into a gradient stores, so that no gradient has to be zeroed.
void OrderDeposits(const Request& request, Program& program) {
  std::set<const Tensor*> started;
  for (const Value loss : request.losses) started.insert(program.tensor_of[loss]);
  for (const auto& step : std::views::reverse(program.steps)) {
    for (Operand& input : step->inputs()) {
      if (input.takes_gradient) input.adds = !started.insert(input.tensor).second;
    }
  }
}

}  // namespace

Program Compile(const Graph& graph, const Request& request, const Tuning& tuning) {
  Program program = {.values = Bind(graph, request)};
  program.tensor_of.resize(program.values.size());
  Fuser fuser(graph, request.training, tuning, program);
  for (Value value = 0; value < std::ssize(program.values); ++value) {
    if (program.values[value].needed) fuser.Add(value);
  }
  OrderDeposits(request, program);
  PlaceBuffers(request, program);
  return program;
}

}  // namespace boxwright::cpu
