#include "plugin/device.h"

#include <algorithm>

#include "base/error.h"
#include "graph/eager_footprint.h"
#include "torch/ops.h"

namespace boxwright::libtorch {

const Tensor& Pass::OnDevice(Value value) const {
  Slot& slot = slots[value];
  if (!slot.tensor.defined()) {
    const Tensor flat = slot.staged.defined() ? backend.Upload(slot.staged) : backend.Upload(OnHost(value));
    slot.tensor = flat.view(plan.values[value].shape);
  }
  return slot.tensor;
}

std::span<const float> Pass::OnHost(Value value) const {
  Slot& slot = slots[value];
  if (slot.on_host.empty()) {
    Require(slot.tensor.defined(), "a step ran before its feed");
    slot.staged = backend.Download(slot.tensor);
    slot.on_host = SpanOf(slot.staged);
  }
  return slot.on_host;
}

void Step::Give(int input, const Tensor& gradient) const {
  if (!Wants(input)) return;
  Tensor& sum = pass_.slots[node_.inputs[input]].gradient;
  const Tensor part = Input(input).Stored(gradient);
  sum = sum.defined() ? sum.add(part) : part;
}

void Step::Forward() const {
  const Result result = RunForward(node_.op, *this);
  Slot& slot = pass_.slots[value_];
  if (result.on_device.defined()) {
    slot.tensor = Stored(result.on_device);
  } else {
    slot.staged = result.staged;
    slot.on_host = SpanOf(slot.staged);
  }
  if (!plan().has_gradient) slot.saved.clear();
  const auto drop_if_done = [&](Value value) {
    const EagerValue& planned = pass_.plan.values[value];
    if (planned.last_reader <= value_ && !planned.kept && !planned.is_result)
      pass_.slots[value].tensor.reset();
  };
  std::ranges::for_each(node_.inputs, drop_if_done);
  drop_if_done(value_);
}

void Step::Backward() const {
  Slot& slot = pass_.slots[value_];
  if (!ReadsItselfGoingBack(node_.op) && !plan().is_result) slot.tensor.reset();
  RunBackward(node_.op, *this, slot.gradient);
  if (!plan().is_result) slot.tensor.reset();
  slot.gradient.reset();
  slot.saved.clear();
}

namespace {

// What a device's executors share.
struct Resources {
  Backend backend;
  Precision precision;
  Variables variables{backend};
  std::vector<Slot> slots;
  const Executor* user = nullptr;  // Whose pass the slots hold.
};

class TorchExecutor final : public Executor {
 public:
  TorchExecutor(const Graph& graph, const Request& request, Resources& resources)
      : resources_(resources),
        losses_(request.losses),
        plan_(PlanEagerly(graph, request, resources.precision)),
        pass_{resources.backend, resources.variables, graph,    plan_, resources.slots,
              anchors_,          request.training,    Random(0)} {}
  TorchExecutor(const TorchExecutor&) = delete;
  TorchExecutor& operator=(const TorchExecutor&) = delete;
  ~TorchExecutor() override {
    if (resources_.user == this) resources_.user = nullptr;
  }

  void Begin(std::span<const float> weights, PassRandom random) override {
    Require(std::ssize(weights) == pass_.graph.flat_size(), "the weights do not fit the graph");
    if (std::exchange(resources_.user, this) != this) pass_.variables.ForgetKernels();
    pass_.slots.assign(plan_.values.size(), {});
    pass_.random = random;
    next_ = 0;
    pass_.backend.Run([&] { pass_.variables.Begin(pass_.graph, plan_, weights); });
  }

  // The numbers are not read before an op needs them, since mining changes some after they are fed.
  void Feed(Value value, std::span<const float> values) override {
    Require(plan_.values[value].fed, "this value is not among the request's feeds");
    Require(std::ssize(values) == ElementCount(shape(value)), "a feed has the wrong size");
    RequireTurn();
    pass_.slots[value] = {.on_host = values};
  }

  // Anchors are on the host already, so the caller matches them while the device runs the network.
  std::span<const float> Fetch(Value value) override {
    Require(plan_.values[value].is_result, "this value is not among the request's results");
    std::span<const float> values;
    pass_.backend.Run([&] {
      RunThrough(value);
      values = pass_.OnHost(value);
    });
    return values;
  }

  void Backward(std::span<float> gradients) override {
    Require(std::ssize(gradients) == pass_.graph.flat_size(), "the gradients do not fit the graph");
    pass_.backend.Run([&] {
      const auto last = static_cast<Value>(plan_.values.size()) - 1;
      RunThrough(last);
      for (const Value loss : losses_) {
        if (plan_.values[loss].has_gradient)
          pass_.slots[loss].gradient = pass_.OnDevice(loss).new_ones(shape(loss));
      }
      for (Value value = last; value >= 0; --value) {
        if (plan_.values[value].has_gradient) Step(pass_, value).Backward();
      }
      pass_.variables.AddGradients(gradients);
    });
  }

  const Shape& shape(Value value) const override { return plan_.values[value].shape; }
  Footprint footprint() const override { return EagerFootprint(pass_.graph, plan_, resources_.precision); }

 private:
  void RequireTurn() const { Require(resources_.user == this, "another pass has begun on this device"); }

  void RunThrough(Value value) {
    RequireTurn();
    for (; next_ <= value; ++next_) {
      if (plan_.values[next_].needed && !plan_.values[next_].fed) Step(pass_, next_).Forward();
    }
  }

  Resources& resources_;
  std::vector<Value> losses_;
  EagerPlan plan_;
  std::map<Value, std::vector<Box>> anchors_;
  Pass pass_;
  Value next_ = 0;
};

class TorchDevice final : public Device {
 public:
  explicit TorchDevice(const DeviceOptions& options) : resources_{Backend(options), options.precision} {}

  std::unique_ptr<Executor> Compile(const Graph& graph, const Request& request) override {
    return std::make_unique<TorchExecutor>(graph, request, resources_);
  }

  void Release() override {
    resources_.slots.clear();
    resources_.variables.Release();
    resources_.user = nullptr;
  }

 private:
  Resources resources_;
};

}  // namespace
}  // namespace boxwright::libtorch

void BoxwrightMakeDevice(const boxwright::libtorch::DeviceOptions& options,
                         std::unique_ptr<boxwright::Device>& device) {
  device = std::make_unique<boxwright::libtorch::TorchDevice>(options);
}
