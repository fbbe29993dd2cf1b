#include "train/gpu.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <utility>

#include "base/arithmetic.h"
#include "graph/eager_footprint.h"
#include "plugin/device.h"
#include "train/machine.h"
#include "train/plugin.h"

namespace boxwright {
namespace {

// These five are allowances, not measurements.
constexpr double kGapsBetweenArrays = 0.15;
constexpr int64_t kWorkspaceBytes = 1024 * kMiB;  // cuDNN's, and the kernels that are loaded on first use.
constexpr int64_t kContextBytes = 512 * kMiB;
constexpr double kReservedByCard = 1.0 / 16;  // For error correction and the driver.
constexpr int64_t kCudaHostBytes = 2048 * kMiB;
constexpr int64_t kLibTorchHostBytes = 256 * kMiB;

constexpr const char* kFlag = "--device";

class PlannedExecutor final : public Executor {
 public:
  PlannedExecutor(const Graph& graph, const Request& request, Precision precision)
      : plan_(PlanEagerly(graph, request, precision)), footprint_(EagerFootprint(graph, plan_, precision)) {}

  void Begin(std::span<const float>, PassRandom) override { Refuse(); }
  void Feed(Value, std::span<const float>) override { Refuse(); }
  std::span<const float> Fetch(Value) override { Refuse(); }
  void Backward(std::span<float>) override { Refuse(); }
  const Shape& shape(Value value) const override { return plan_.values[value].shape; }
  Footprint footprint() const override { return footprint_; }

 private:
  [[noreturn]] static void Refuse() { throw std::logic_error("a planned GPU cannot run a pass"); }

  EagerPlan plan_;
  Footprint footprint_;
};

class PlannedDevice final : public Device {
 public:
  explicit PlannedDevice(Precision precision) : precision_(precision) {}

  std::unique_ptr<Executor> Compile(const Graph& graph, const Request& request) override {
    return std::make_unique<PlannedExecutor>(graph, request, precision_);
  }
  void Release() override {}

 private:
  Precision precision_;
};

std::optional<int> CardOf(const Gpu& gpu) {
  return gpu.kind == Gpu::Kind::kCard ? std::optional(gpu.index) : std::nullopt;
}

bool AreGpusHidden() {
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  return visible != nullptr && (*visible == '\0' || *visible == '-');
}

// Without loading anything, so that a machine with none pays nothing. WSL has no device file of NVIDIA's.
bool HasDriver(const std::filesystem::path& root) {
  std::error_code ignored;
  return exists(root / "dev/nvidiactl", ignored) || exists(root / "usr/lib/wsl/lib/libcuda.so.1", ignored);
}

Gpu OpenCard(const GpuRequest& request) {
  const int cards = BOXWRIGHT_FROM_PLUGIN(BoxwrightCountCards, kFlag)();
  const int index = request.rank % cards;
  libtorch::Card card;
  BOXWRIGHT_FROM_PLUGIN(BoxwrightOpenCard, kFlag)(index, card);
  const int64_t share = card.free_bytes / DivideUp(request.workers - index, cards);
  return {Gpu::Kind::kCard, card.name, std::min(request.memory_bytes.value_or(share), share), index,
          card.has_bfloat16};
}

std::optional<Gpu> OpenCardIfUsable(const GpuRequest& request, Observer& observer) {
  try {
    return OpenCard(request);
  } catch (const Error& error) {
    const Finding& cause = error.findings().front();
    observer.Report({{Severity::kWarning, "gpu-idle", kFlag,
                      "the CPU is used, though this machine has an NVIDIA driver: " + cause.message,
                      cause.fix + " To stay on the CPU without this warning, give --device cpu."}});
    return std::nullopt;
  }
}

std::optional<Gpu> Choose(const GpuRequest& request, Observer& observer, const std::string& root) {
  if (request.device == "torch-cpu") {
    PluginSymbol("BoxwrightMakeDevice", kFlag);  // To fail before anything is begun.
    return Gpu{Gpu::Kind::kStandIn, request.device,
               request.memory_bytes.value_or(AvailableBytes() / 2 / request.workers)};
  }
  if (request.device == "cuda" && AreGpusHidden()) {
    throw Error("gpu-unusable", kFlag, "CUDA_VISIBLE_DEVICES hides every GPU",
                "Unset it, or leave out --device cuda.");
  }
  if (request.device == "cuda") return OpenCard(request);
  if (request.device == "cpu" || AreGpusHidden() || !HasDriver(root)) return std::nullopt;
  return OpenCardIfUsable(request, observer);
}

}  // namespace

int64_t Gpu::BytesFor(int64_t array_bytes) const {
  return static_cast<int64_t>(static_cast<double>(array_bytes) * (1 + kGapsBetweenArrays)) +
         (kind == Kind::kStandIn ? 0 : kWorkspaceBytes);
}

int64_t Gpu::LibraryBytes() const { return kind == Kind::kStandIn ? kLibTorchHostBytes : kCudaHostBytes; }

int64_t Gpu::TakePeakBytes() const {
  return BOXWRIGHT_FROM_PLUGIN(BoxwrightTakePeakBytes, kFlag)(CardOf(*this));
}

std::unique_ptr<Device> Gpu::MakeDevice(ThreadPool& pool, Precision precision) const {
  if (precision == Precision::kBf16 && !has_bfloat16) {
    throw Error("precision-unsupported", "--precision",
                fmt::format("{} has no bf16, which takes a GPU of the Ampere generation or later", name),
                "Give --precision f32.");
  }
  if (kind == Kind::kPlanned) return std::make_unique<PlannedDevice>(precision);
  std::unique_ptr<Device> device;
  const auto parallel_for = [&pool](int64_t count, const ThreadPool::Task& task) {
    pool.ParallelFor(count, task);
  };
  BOXWRIGHT_FROM_PLUGIN(BoxwrightMakeDevice, kFlag)({parallel_for, CardOf(*this), precision, budget}, device);
  return device;
}

Gpu PlannedGpu(std::string name, int64_t total_bytes) {
  const auto usable = static_cast<int64_t>(static_cast<double>(total_bytes) * (1 - kReservedByCard));
  return {Gpu::Kind::kPlanned, std::move(name), usable - kContextBytes};
}

std::optional<Gpu> ChooseGpu(const GpuRequest& request, Observer& observer, const std::string& root) {
  std::optional<Gpu> gpu = Choose(request, observer, root);
  if (gpu) {
    observer.Say(fmt::format("Using {} as GPU {}, with {} MiB.", gpu->name, gpu->index, gpu->budget / kMiB));
  } else if (request.memory_bytes) {
    observer.Report({{Severity::kWarning, "flag-no-effect", "--gpu_memory", "has no effect: no GPU is used",
                      "Leave it out."}});
  }
  return gpu;
}

}  // namespace boxwright
