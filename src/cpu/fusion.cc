#include "cpu/fusion.h"

#include <algorithm>
#include <set>

#include "cpu/steps/steps.h"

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

// The values that are stored as floats at any precision: plain ones, predictions, and what they are folded
// into.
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

bool IsPointwise(const op::Conv& conv) { return conv.window.taps() == 1 && conv.window.stride == 1; }

// The concatenations that need not be stored, since their one reader can take the parts.
std::set<Value> FindLooseConcats(const Graph& graph, const std::vector<BoundValue>& values) {
  std::set<Value> loose;
  for (Value value = 0; value < std::ssize(values); ++value) {
    const auto* conv = std::get_if<op::Conv>(&graph.nodes()[value].op);
    if (conv == nullptr || !IsPointwise(*conv) || !values[value].needed || values[value].fed) continue;
    const Value source = graph.nodes()[value].inputs[0];
    const BoundValue& joined = values[source];
    const std::vector<Value>& parts = graph.nodes()[source].inputs;
    if (!std::holds_alternative<op::Concat>(graph.nodes()[source].op) || joined.fed || joined.is_result ||
        joined.readers > 1 || parts.size() > kMostConvInputs)
      continue;
    const auto fits = [&](Value part) {
      return std::ranges::count(parts, part) == 1 &&
             values[part].has_gradient == values[parts[0]].has_gradient;
    };
    if (std::ranges::all_of(parts, fits)) loose.insert(source);
  }
  return loose;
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
        floats_(FindFloatValues(graph, plain_)),
        loose_(FindLooseConcats(graph, program.values)) {}

  void Add(Value value) {
    const BoundValue& bound = program_.values[value];
    if (bound.fed) {
      program_.tensor_of[value] = &NewTensor(value);
      return;
    }
    if (loose_.contains(value)) return;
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

  void AddOp(const op::Conv& op, Value value) {
    const Value source = graph_.nodes()[value].inputs[0];
    if (IsPointwise(op) && IsCropOfSmallerMap(source)) return AddBeforeCrop(op, value, source);
    AddStep(op, value, OperandsOf(loose_.contains(source) ? source : value), NewTensor(value));
  }

  bool IsCropOfSmallerMap(Value value) const {
    const Node& node = graph_.nodes()[value];
    if (!std::holds_alternative<op::CropAndResize>(node.op) || program_.values[value].fed) return false;
    // The crops are still made, and something has to fill their gradient.
    return 2 * program_.tensor_of[node.inputs[0]]->rows() <= program_.tensor_of[value]->rows() &&
           HasOtherReader(value);
  }

  // Both are linear, so a 1x1 layer on crops can run on the map that they are cut from.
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
    const Precision precision =
        floats_[value] || program_.values[value].fed ? Precision::kF32 : tuning_.precision;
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
  std::vector<bool> plain_;
  std::vector<bool> floats_;
  std::set<Value> loose_;
  std::set<const Tensor*> open_;  // Their steps report what they write, so they can take an epilogue.
};

}  // namespace

void Fuse(const Graph& graph, bool training, const Tuning& tuning, Program& program) {
  program.tensor_of.resize(program.values.size());
  Fuser fuser(graph, training, tuning, program);
  for (Value value = 0; value < std::ssize(program.values); ++value) {
    if (program.values[value].needed) fuser.Add(value);
  }
}

}  // namespace boxwright::cpu
