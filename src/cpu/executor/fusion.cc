#include "cpu/executor/fusion.h"

#include <set>

#include "cpu/executor/patterns.h"
#include "cpu/steps/steps.h"

namespace boxwright::cpu {
namespace {

// Turns nodes into steps, folding each bias, batch norm and activation into the tensor before it.
class Fuser {
 public:
  Fuser(const Graph& graph, bool training, const Tuning& tuning, Program& program)
      : graph_(graph),
        training_(training),
        tuning_(tuning),
        program_(program),
        patterns_(graph, program.values, training, tuning) {}

  void Add(Value value) {
    const BoundValue& bound = program_.values[value];
    if (bound.fed) {
      program_.tensor_of[value] = &NewTensor(value);
      return;
    }
    if (patterns_.deferred.contains(value)) return;
    std::visit([&](const auto& op) { AddOp(op, value); }, graph_.nodes()[value].op);
    // Before any reader, so that they all share the copy, and whichever has a gradient deposits there.
    if (patterns_.plain[value]) MakePlain(value);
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

  void AddOp(const op::Conv& op, Value value) {
    if (patterns_.before_crop.contains(value))
      return AddBeforeCrop(op, value, graph_.nodes()[value].inputs[0]);
    AddStep(op, value, ConvOperands(value), NewTensor(value));
  }

  void AddOp(const op::Add& op, Value value) {
    if (!patterns_.chain_of.contains(value)) return AddOp<op::Add>(op, value);
    const std::vector<Value>& chain = patterns_.chain_of.at(value);
    std::vector<Operand> inputs = ConvOperands(chain.front());
    inputs.push_back(OperandsOf(value)[graph_.nodes()[value].inputs[0] == chain.back() ? 1 : 0]);
    Keep(MakeResidualConv(LayerOf(chain), EpilogueOf(chain), op.scale,
                          Parts(value, std::move(inputs), NewTensor(value))));
  }

  void AddOp(const op::Depthwise& op, Value value) {
    if (!patterns_.chain_of.contains(value)) return AddOp<op::Depthwise>(op, value);
    const std::vector<Value>& chain = patterns_.chain_of.at(value);
    Keep(MakeExpandedDepthwise(LayerOf(chain), EpilogueOf(chain), op,
                               Parts(value, OperandsOf(chain.front()), NewTensor(value))));
  }

  const op::Conv& LayerOf(std::span<const Value> chain) const {
    return std::get<op::Conv>(graph_.nodes()[chain.front()].op);
  }

  Epilogue EpilogueOf(std::span<const Value> chain) const {
    Epilogue epilogue(graph_, graph_.channels(chain.front()), training_);
    for (const Value value : chain.subspan(1)) epilogue.Absorb(graph_.nodes()[value].op);
    return epilogue;
  }

  // Its output stands for its value from now on.
  void Keep(std::unique_ptr<Step> step, bool is_open = true) {
    program_.tensor_of[step->value()] = &step->output();
    if (is_open) open_.insert(&step->output());
    program_.steps.push_back(std::move(step));
  }

  std::vector<Operand> ConvOperands(Value value) const {
    const Value source = graph_.nodes()[value].inputs[0];
    return OperandsOf(patterns_.deferred.contains(source) ? source : value);
  }

  void AddBeforeCrop(const op::Conv& op, Value value, Value crops) {
    std::vector<Operand> inputs = OperandsOf(crops);
    const bool flows = program_.values[value].has_gradient;
    Shape shape = inputs[0]->shape();
    shape.back() = graph_.channels(value);
    Tensor& map = program_.tensors.emplace_back(graph_, shape, Precision::kF32, flows, training_);
    AddStep(op, value, {{inputs[0].tensor, flows && inputs[0].takes_gradient}}, map);
    inputs[0] = {&map, flows};
    AddStep(std::get<op::CropAndResize>(graph_.nodes()[crops].op), value, std::move(inputs),
            NewTensor(value));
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
    Keep(MakeStep(op, Parts(value, std::move(inputs), output)),
         FeatureOp<T> || OneOf<T, op::SpatialMean, op::JoinRows, op::Columns>);
  }

  void MakePlain(Value value) {
    if (!program_.tensor_of[value]->epilogue.empty()) Copy(value, value);
  }

  // A copy of `source` that will stand for `value`.
  Tensor& Copy(Value source, Value value) {
    const bool flows = program_.values[value].has_gradient && program_.values[source].has_gradient;
    Tensor& output = NewTensor(value, flows);
    Keep(MakeCopy(Parts(value, {{program_.tensor_of[source], flows}}, output)));
    return output;
  }

  Tensor& NewTensor(Value value) { return NewTensor(value, program_.values[value].has_gradient); }
  Tensor& NewTensor(Value value, bool has_gradient) {
    const Precision precision = patterns_.floats[value] ? Precision::kF32 : tuning_.precision;
    return program_.tensors.emplace_back(graph_, program_.values[value].shape, precision, has_gradient,
                                         training_);
  }

  StepParts Parts(Value value, std::vector<Operand> inputs, Tensor& output) const {
    return {graph_, tuning_, value, training_, output.has_gradient(), std::move(inputs), output};
  }

  const Graph& graph_;
  bool training_;
  const Tuning& tuning_;
  Program& program_;
  Patterns patterns_;
  std::set<const Tensor*> open_;  // Their steps report what they write, so they can take an epilogue.
};

}  // namespace

void Fuse(const Graph& graph, bool training, const Tuning& tuning, Program& program) {
  program.tensor_of.resize(program.values.size());
  Fuser fuser(graph, training, tuning, program);
  for (Value value = 0; value < std::ssize(program.values); ++value) {
    if (program.values[value].needed) fuser.Add(value);
  }
  for (Tensor& tensor : program.tensors) tensor.SettleIfPossible();
}

}  // namespace boxwright::cpu
