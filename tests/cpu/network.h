#pragma once

#include <map>
#include <string>
#include <vector>

#include "cpu/twin.h"

namespace boxwright::testing {

struct NormOptions {
  bool batch_statistics = true;
  bool gamma = true;
  bool beta = true;
  bool unbiased = true;
};

// A graph and a request, built together, whose values are spread widely enough to reach both ends of a ReLU6.
class Network {
 public:
  Graph graph;
  Request request;

  // Random numbers, unless they are given.
  Value Input(const Shape& shape, std::vector<float> values = {});
  Value Apply(const Op& op, const std::vector<Value>& inputs);

  Value Conv(Value x, int channels, const Window& window = {});
  Value TransposedConv(Value x, int channels, const Window& window);
  Value Blend(const std::vector<Value>& inputs, BlendKind kind);
  Value Depthwise(Value x, const Window& window);
  Value Bias(Value x);
  Value Norm(Value x, NormOptions options = {});
  Value Relu(Value x) { return Apply(op::Activation{ActivationKind::kRelu}, {x}); }
  Value Relu6(Value x) { return Apply(op::Activation{ActivationKind::kRelu6}, {x}); }
  // An input with a gradient: that of each element is seen, through a random factor, in a variable's.
  Value Learned(const Shape& shape) { return Depthwise(Input(shape), {}); }
  // The op of `layer`, with the same variables, on another input.
  Value Share(Value layer, Value x) { return Apply(Op(graph.nodes()[layer].op), {x}); }

  void Freeze(Value layer);
  void Feed(Value value) { request.feeds[value] = shape(value); }
  Value Fetch(Value value);
  // Adds a loss that weighs each element at random, and fetches a copy of them. It is one more reader of `x`.
  Value Score(Value x);

  Shape shape(Value value) const { return shapes_[value]; }
  Numbers Draw(uint64_t seed) const;
  // A line for each node.
  std::string Describe() const;

 private:
  VariableId NewVariable(const std::string& name, const Shape& shape, const Initializer& initializer,
                         Variable::Role role = Variable::Role::kTrained);

  std::vector<Shape> shapes_;
  std::map<Value, std::vector<float>> given_;
};

}  // namespace boxwright::testing
