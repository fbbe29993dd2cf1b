#include "torch/variables.h"

#include <ATen/ops/empty.h>
#include <ATen/ops/zeros.h>

#include <algorithm>
#include <cstring>
#include <mutex>

#include "base/arithmetic.h"

namespace boxwright::libtorch {

void Variables::Begin(const Graph& graph, const EagerPlan& plan, std::span<const float> weights) {
  graph_ = &graph;
  plan_ = &plan;
  gradients_.reset();
  try {
    Send(weights);
  } catch (...) {
    // The two copies may no longer be alike.
    Release();
    throw;
  }
  gradients_ = at::zeros({plan.gradient_floats}, backend_.floats());
}

// Comparing costs no more than the copying that it saves, and needs no promise from the caller.
void Variables::Send(std::span<const float> weights) {
  const int64_t size = std::ssize(weights);
  const bool is_new = !weights_.defined() || weights_.numel() != size;
  if (is_new) {
    Release();
    staged_ = backend_.Staging(size);
    weights_ = at::empty({size}, backend_.floats());
  }
  float* staged = SpanOf(staged_).data();
  Range changed = {size, 0};
  std::mutex mutex;
  backend_.ForEachStretch(size, [&](int64_t first, int64_t count) {
    const size_t bytes = count * sizeof(float);
    // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): it is the bits that are compared.
    if (!is_new && std::memcmp(staged + first, &weights[first], bytes) == 0) return;
    std::memcpy(staged + first, &weights[first], bytes);
    const std::scoped_lock lock(mutex);
    changed = {std::min(changed.begin, first), std::max(changed.end, first + count)};
  });
  if (changed.size() <= 0) return;
  ForgetKernels();
  weights_.narrow(0, changed.begin, changed.size())
      .copy_(staged_.narrow(0, changed.begin, changed.size()), /*non_blocking=*/true);
}

void Variables::Release() {
  staged_ = weights_ = gradients_ = Tensor();
  ForgetKernels();
}

Tensor Variables::In(const Tensor& flat, VariableId id) const {
  const Variable& variable = graph_->variables()[id];
  return flat.narrow(0, variable.offset, variable.size());
}

const Tensor& Variables::Kernel(VariableId id, Size window, int64_t outputs, at::ScalarType type) {
  Tensor& kernel = kernels_[id];
  if (!kernel.defined()) {
    kernel = Weight(id)
                 .view({window.height, window.width, -1, outputs})
                 .permute({3, 2, 0, 1})
                 .to(type, /*non_blocking=*/false, /*copy=*/true, at::MemoryFormat::ChannelsLast);
  }
  return kernel;
}

void Variables::Learn(VariableId id, const Tensor& gradient) {
  In(gradients_, id).view(gradient.sizes()).add_(gradient);
}

Tensor Variables::Moments(Value value, int which) const {
  const int64_t channels = graph_->channels(value);
  return gradients_.narrow(0, plan_->values[value].moments + which * channels, channels);
}

void Variables::AddGradients(std::span<float> gradients) const {
  const Tensor downloaded = backend_.Download(gradients_);
  const std::span<const float> found = SpanOf(downloaded);
  backend_.ForEach(std::ssize(graph_->variables()), [&](int64_t id) {
    if (!Learns(static_cast<VariableId>(id))) return;
    const Variable& variable = graph_->variables()[id];
    const std::span<float> sum = variable.In(gradients);
    std::ranges::transform(sum, variable.In(found), sum.begin(), std::plus());
  });
  const std::span<const float> weights = SpanOf(staged_);
  for (Value value = 0; value < std::ssize(plan_->values); ++value) {
    if (plan_->values[value].moments < 0) continue;
    const auto& norm = std::get<op::BatchNorm>(graph_->nodes()[value].op);
    const float* batch = &found[plan_->values[value].moments];
    for (const VariableId id : {norm.mean, norm.variance}) {
      const Variable& moving = graph_->variables()[id];
      for (int64_t i = moving.offset; i < moving.offset + moving.size(); ++i)
        gradients[i] += (weights[i] - *batch++) * (1 - norm.decay);
    }
  }
}

}  // namespace boxwright::libtorch
