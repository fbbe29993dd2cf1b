#pragma once

#include <vector>

#include "torch/variables.h"

namespace boxwright::libtorch {

// One value in a pass. Its numbers are moved to the device or the host when they are first wanted there.
struct Slot {
  Tensor tensor;  // Contiguous, with the value's shape, as is the gradient.
  std::span<const float> on_host;
  Tensor staged;  // Holds `on_host`, unless that was fed.
  Tensor gradient;
  std::vector<Tensor> saved;  // For the way back.
};

struct Pass {
  const Backend& backend;
  Variables& variables;
  const Graph& graph;
  const EagerPlan& plan;
  std::vector<Slot>& slots;
  std::map<Value, std::vector<Box>>& anchors;  // They outlast it.
  bool training;
  PassRandom random;

  const Tensor& OnDevice(Value value) const;
  std::span<const float> OnHost(Value value) const;
};

// The result's elements in their order, in any shape, layout and type. An op that runs on the host gives
// staging.
struct Result {
  Tensor on_device;
  Tensor staged;
};

// With a row for each pixel or anchor.
inline Tensor Table(const Tensor& tensor) { return tensor.view({-1, tensor.size(-1)}); }

// One node of a pass, as its op sees it.
class Step {
 public:
  Step(const Pass& pass, Value value) : pass_(pass), node_(pass.graph.nodes()[value]), value_(value) {}

  const Pass& pass() const { return pass_; }
  Variables& variables() const { return pass_.variables; }
  Value value() const { return value_; }
  const EagerValue& plan() const { return pass_.plan.values[value_]; }
  const Shape& shape() const { return plan().shape; }
  at::ScalarType type() const { return plan().narrow ? at::kBFloat16 : at::kFloat; }
  std::vector<Tensor>& saved() const { return pass_.slots[value_].saved; }

  int inputs() const { return static_cast<int>(node_.inputs.size()); }
  const Shape& shape(int input) const { return Input(input).plan().shape; }
  const Tensor& In(int input) const { return pass_.OnDevice(node_.inputs[input]); }
  Tensor Floats(int input) const { return In(input).to(at::kFloat); }
  std::span<const float> OnHost(int input) const { return pass_.OnHost(node_.inputs[input]); }
  // The first input, as an array that may be changed.
  Tensor Own() const { return plan().overwrites ? In(0) : In(0).clone(); }

  bool Wants(int input) const { return Input(input).plan().has_gradient; }
  // Adds to the gradient of an input that wants one. Gradients may share memory, so none is ever changed.
  void Give(int input, const Tensor& gradient) const;

  void Forward() const;
  void Backward() const;

 private:
  Step Input(int input) const { return {pass_, node_.inputs[input]}; }
  Tensor Stored(const Tensor& tensor) const { return tensor.to(type()).contiguous().view(shape()); }

  const Pass& pass_;
  const Node& node_;
  Value value_;
};

}  // namespace boxwright::libtorch
