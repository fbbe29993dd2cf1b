#include "torch/backend.h"

#include <ATen/Context.h>
#include <ATen/DeviceAccelerator.h>
#include <ATen/Parallel.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/from_blob.h>
#include <c10/core/CPUAllocator.h>
#include <c10/core/DeviceGuard.h>
#include <c10/core/InferenceMode.h>
#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <mutex>

#include "base/arithmetic.h"
#include "base/error.h"

namespace boxwright::libtorch {
namespace {

constexpr int64_t kStretchFloats = 1 << 17;

// Gives the CPU kernels what a card's allocator has: a count, a peak and an end.
class CountingAllocator final : public c10::Allocator {
 public:
  static CountingAllocator& Get() {
    // Never destroyed, since LibTorch may free arrays as the process ends.
    static auto* const allocator = new CountingAllocator;
    return *allocator;
  }

  void Install(std::optional<int64_t> capacity) {
    const std::scoped_lock lock(mutex_);
    capacity_ = capacity.value_or(INT64_MAX);
    c10::SetCPUAllocator(this);
  }
  int64_t TakePeak() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(peak_, in_use_);
  }

  c10::DataPtr allocate(size_t size) override {
    const auto bytes = static_cast<int64_t>(size);
    const std::scoped_lock lock(mutex_);
    TORCH_CHECK_WITH(OutOfMemoryError, bytes <= capacity_ - in_use_, "Tried to allocate ", bytes, " bytes");
    char* block = static_cast<char*>(::operator new(kHeader + size, std::align_val_t(kHeader)));
    std::memcpy(block, &bytes, sizeof(bytes));
    in_use_ += bytes;
    peak_ = std::max(peak_, in_use_);
    return {block + kHeader, block + kHeader, Free, at::kCPU};
  }
  c10::DeleterFnPtr raw_deleter() const override { return Free; }
  void copy_data(void* to, const void* from, size_t size) const override {
    default_copy_data(to, from, size);
  }

 private:
  static constexpr size_t kHeader = 64;

  static void Free(void* data) {
    if (data == nullptr) return;
    char* block = static_cast<char*>(data) - kHeader;
    int64_t bytes = 0;
    std::memcpy(&bytes, block, sizeof(bytes));
    ::operator delete(block, std::align_val_t(kHeader));
    const std::scoped_lock lock(Get().mutex_);
    Get().in_use_ -= bytes;
  }

  std::mutex mutex_;
  int64_t capacity_ = INT64_MAX;
  int64_t in_use_ = 0;
  int64_t peak_ = 0;
};

// LibTorch tells a card's name and generation only through CUDA's headers, so the driver is asked.
void Describe(int index, Card& card) {
  constexpr int kComputeCapabilityMajor = 75;
  constexpr int kAmpere = 8;
  void* driver = dlopen("libcuda.so.1", RTLD_LAZY);
  const auto call = [&](const char* name, auto... arguments) {
    auto* function =
        reinterpret_cast<int (*)(decltype(arguments)...)>(driver ? dlsym(driver, name) : nullptr);
    TORCH_CHECK(function != nullptr && function(arguments...) == 0, "the driver refused ", name);
  };
  int handle = 0;
  int major = 0;
  std::array<char, 256> name = {};
  call("cuDeviceGet", &handle, index);
  call("cuDeviceGetName", name.data(), static_cast<int>(name.size()) - 1, handle);
  call("cuDeviceGetAttribute", &major, kComputeCapabilityMajor, handle);
  card.name = name.data();
  card.has_bfloat16 = major >= kAmpere;
}

void Translating(const std::function<void()>& work) {
  try {
    work();
  } catch (const c10::Error& error) {
    const std::string text = error.what_without_backtrace();
    const std::string cause = text.substr(0, std::min(text.find('\n'), text.find(" If reserved")));
    if (dynamic_cast<const c10::OutOfMemoryError*>(&error) != nullptr || cause.contains("out of memory") ||
        cause.contains("ALLOC_FAILED")) {
      throw Error("out-of-gpu-memory", "--gpu_memory", "the GPU's memory ran out, not the host's: " + cause,
                  "Give --gpu_memory a smaller figure, so that fewer images run at once, or end the other "
                  "programs that use the GPU.");
    }
    throw Error("gpu-failed", "--device", "LibTorch failed: " + cause,
                "Check the GPU and its driver with nvidia-smi, or give --device cpu.");
  }
}

at::Device DeviceOf(std::optional<int> card) {
  return card ? at::Device(at::kCUDA, static_cast<c10::DeviceIndex>(*card)) : at::Device(at::kCPU);
}

}  // namespace

Backend::Backend(const DeviceOptions& options)
    : device_(DeviceOf(options.card)), parallel_for_(options.parallel_for) {
  at::Context& context = at::globalContext();
  // TF32, which cuDNN takes by default, has 10 bits where f32 has 23.
  context.setAllowTF32CuDNN(false);
  context.setAllowTF32CuBLAS(false);
  // Algorithms that are chosen by timing, or that add in any order, would not repeat a run.
  context.setBenchmarkCuDNN(false);
  context.setDeterministicCuDNN(true);
  // Ours do the host's work. With more, the sums of the CPU kernels would depend on their number.
  at::set_num_threads(1);
  if (!options.card) CountingAllocator::Get().Install(options.capacity);
}

Tensor Backend::Staging(int64_t count, at::ScalarType type) const {
  if (device_.is_cpu()) {
    void* data = ::operator new(count * c10::elementSize(type));
    return at::from_blob(data, {count}, [](void* block) { ::operator delete(block); }, at::dtype(type));
  }
  try {
    return at::empty({count}, at::dtype(type).pinned_memory(true));
  } catch (const c10::Error& error) {
    // CUDA has the same words for the host's memory as for the card's.
    if (std::strstr(error.what_without_backtrace(), "out of memory") != nullptr) throw std::bad_alloc();
    throw;
  }
}

Tensor Backend::Upload(const Tensor& staged) const {
  return staged.to(device_, staged.scalar_type(), /*non_blocking=*/true, /*copy=*/true);
}

Tensor Backend::Upload(std::span<const float> values) const {
  const Tensor staged = Staging(std::ssize(values));
  float* to = SpanOf(staged).data();
  ForEachStretch(std::ssize(values),
                 [&](int64_t first, int64_t count) { std::copy_n(&values[first], count, to + first); });
  return Upload(staged);
}

Tensor Backend::Download(const Tensor& tensor) const {
  return Staging(tensor.numel()).copy_(tensor.view(-1).to(at::kFloat));
}

void Backend::ForEachStretch(int64_t total, const std::function<void(int64_t, int64_t)>& visit) const {
  ForEach(DivideUp(total, kStretchFloats), [&](int64_t index) {
    visit(index * kStretchFloats, std::min(kStretchFloats, total - index * kStretchFloats));
  });
}

void Backend::Run(const std::function<void()>& work) const {
  Translating([&] {
    const c10::InferenceMode without_autograd;
    const c10::DeviceGuard on_device(device_);
    work();
  });
}

}  // namespace boxwright::libtorch

namespace libtorch = boxwright::libtorch;

int BoxwrightCountCards() {
  const auto unusable = [](const std::string& cause, const std::string& fix) {
    return boxwright::Error("gpu-unusable", "--device", cause, fix);
  };
  if (!at::detail::getCUDAHooks().isBuilt()) {
    throw unusable("the plug-in's LibTorch was built without CUDA",
                   "Run BOXWRIGHT_LIBTORCH=cuda ./run build --all.");
  }
  int count = 0;
  libtorch::Translating([&] { count = at::detail::getCUDAHooks().getNumGPUs(); });
  if (count > 0) return count;
  throw unusable(
      "CUDA finds no GPU",
      "Check CUDA_VISIBLE_DEVICES, and that nvidia-smi lists one. If the driver has changed, remove "
      ".env-torch and run ./run build --all.");
}

void BoxwrightOpenCard(int index, libtorch::Card& card) {
  libtorch::Translating([&] {
    const at::Device device = libtorch::DeviceOf(index);
    // For the whole thread, or leaving a guard would start CUDA on the first card too.
    at::accelerator::setDeviceIndex(device.index());
    // This fails if LibTorch has no kernels for the card.
    at::empty({1}, at::TensorOptions(device)).fill_(1).cpu();
    card.free_bytes = static_cast<int64_t>(at::accelerator::getMemoryInfo(device.index()).first);
    libtorch::Describe(index, card);
  });
}

int64_t BoxwrightTakePeakBytes(const std::optional<int>& card) {
  if (!card) return libtorch::CountingAllocator::Get().TakePeak();
  const c10::DeviceIndex index = libtorch::DeviceOf(card).index();
  const int64_t peak = at::accelerator::getDeviceStats(index).allocated_bytes[0].peak;
  at::accelerator::resetPeakStats(index);
  return peak;
}
