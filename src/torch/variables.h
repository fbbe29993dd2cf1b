#pragma once

#include <map>

#include "graph/eager.h"
#include "torch/backend.h"

namespace boxwright::libtorch {

// The device's copy of the weights, and the gradients of one pass. The host has the weights that count.
class Variables {
 public:
  explicit Variables(const Backend& backend) : backend_(backend) {}

  // Sends what has changed since the last pass, in one transfer. All three must outlive the pass.
  void Begin(const Graph& graph, const EagerPlan& plan, std::span<const float> weights);
  // For when the next pass may be of another graph.
  void ForgetKernels() { kernels_.clear(); }
  void Release();

  bool Learns(VariableId id) const { return graph_->variables()[id].role == Variable::Role::kTrained; }
  Tensor Weight(VariableId id) const { return In(weights_, id); }
  std::span<const float> OnHost(VariableId id) const { return graph_->variables()[id].In(SpanOf(staged_)); }
  // As LibTorch wants it: [out, in, height, width], channels last.
  const Tensor& Kernel(VariableId id, Size window, int64_t outputs, at::ScalarType type);
  // Adds a gradient whose elements are in the variable's order.
  void Learn(VariableId id, const Tensor& gradient);
  // Zeros, for a batch norm to write its batch's means (0) or variances (1) in.
  Tensor Moments(Value value, int which) const;

  // Waits for the pass, fetches its gradients in one transfer, and adds them.
  void AddGradients(std::span<float> gradients) const;

 private:
  Tensor In(const Tensor& flat, VariableId id) const;
  void Send(std::span<const float> weights);

  const Backend& backend_;
  const Graph* graph_ = nullptr;
  const EagerPlan* plan_ = nullptr;
  Tensor staged_;  // What `weights_` holds, on the host.
  Tensor weights_;
  Tensor gradients_;
  std::map<VariableId, Tensor> kernels_;
};

}  // namespace boxwright::libtorch
