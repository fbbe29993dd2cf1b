#pragma once

#include <ATen/core/Tensor.h>

#include <functional>
#include <span>

#include "plugin/device.h"

namespace boxwright::libtorch {

using at::Tensor;

template <typename T = float>
std::span<T> SpanOf(const Tensor& on_host) {
  return {on_host.data_ptr<T>(), static_cast<size_t>(on_host.numel())};
}

// All that differs between a card and LibTorch's CPU kernels. Work is queued, and only Download waits.
class Backend {
 public:
  explicit Backend(const DeviceOptions& options);

  void ForEach(int64_t count, const std::function<void(int64_t)>& task) const {
    parallel_for_(count, [&](int64_t index, int) { task(index); });
  }
  at::TensorOptions floats() const { return at::TensorOptions(device_).dtype(at::kFloat); }

  // Host memory that the device can read and write while the host goes on.
  Tensor Staging(int64_t count, at::ScalarType type = at::kFloat) const;
  // The staging may be dropped at once, but not written.
  Tensor Upload(const Tensor& staged) const;
  Tensor Upload(std::span<const float> values) const;
  // As floats.
  Tensor Download(const Tensor& tensor) const;

  // Calls visit(first, count) for stretches of [0, total), on all the threads.
  void ForEachStretch(int64_t total, const std::function<void(int64_t, int64_t)>& visit) const;
  // For all work with LibTorch: sets its mode and device, and turns its failures into Errors.
  void Run(const std::function<void()>& work) const;

 private:
  at::Device device_;
  ParallelFor parallel_for_;
};

}  // namespace boxwright::libtorch
