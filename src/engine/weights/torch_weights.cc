#include "engine/weights/torch_weights.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "base/error.h"
#include "engine/weights/slim_names.h"
#include "engine/weights/torch_layouts.h"
#include "engine/weights/torch_settings.h"
#include "formats/safetensors.h"
#include "storage/system/path.h"

namespace boxwright {
namespace {

constexpr std::string_view kNormScope = "/BatchNorm";

// Where the file has one of our variables.
struct Place {
  std::string tensor;
  bool depthwise = false;
  std::string gamma;  // To multiply each output channel by, where our batch norm has no gamma to take it.
};

// From [out, in, height, width], or [out, in].
Shape InOurLayout(const Shape& shape, bool depthwise) {
  if (shape.size() != 4) return {shape.rbegin(), shape.rend()};
  return depthwise ? Shape{shape[2], shape[3], shape[0], shape[1]}
                   : Shape{shape[2], shape[3], shape[1], shape[0]};
}

class TorchFile final : public WeightSource {
 public:
  TorchFile(SafetensorsReader file, std::string name, const TorchLayout& layout, std::string wrapper)
      : file_(std::move(file)), name_(std::move(name)), layout_(layout), wrapper_(std::move(wrapper)) {}

  std::string name() const override { return fmt::format("{} ({})", name_, layout_.title); }
  Dialect dialect() const override { return layout_.dialect; }
  bool holds_detector() const override { return false; }

  Match Find(const Network& network, VariableId id) const override {
    const Place place = Locate(network, id);
    if (!file_.Contains(place.tensor)) return {place.tensor, std::nullopt};
    return {place.tensor, InOurLayout(file_.Get(place.tensor).shape, place.depthwise)};
  }

  void Read(const Network& network, VariableId id, std::span<float> values) const override {
    const Place place = Locate(network, id);
    const Shape& shape = file_.Get(place.tensor).shape;
    const int64_t outputs = shape.front();
    const int64_t inputs = shape.size() > 1 ? shape[1] : 1;
    const int64_t taps = std::ssize(values) / (outputs * inputs);
    const std::vector<float> stored = file_.ReadAsFloat(place.tensor);
    const std::vector<float> factors =
        place.gamma.empty() ? std::vector(outputs, 1.F) : file_.ReadAsFloat(place.gamma);
    if (std::ssize(factors) != outputs) {
      throw Error("checkpoint-corrupt", name_, fmt::format("{} does not fit {}", place.gamma, place.tensor),
                  "Save the weights again.");
    }
    for (int64_t i = 0, out = 0; out < outputs; ++out) {
      for (int64_t in = 0; in < inputs; ++in) {
        for (int64_t tap = 0; tap < taps; ++tap)
          values[(tap * inputs + in) * outputs + out] = stored[i++] * factors[out];
      }
    }
  }

  std::optional<std::string> SurplusLayer(const Network& network) const override {
    std::set<std::string> used;
    for (VariableId id = 0; id < std::ssize(network.origins); ++id) {
      if (network.origins[id].part != Part::kBackbone) continue;
      const Place place = Locate(network, id);
      used.insert({place.tensor, place.gamma});
    }
    for (const auto& [tensor, entry] : file_.entries()) {
      if (!used.contains(tensor) && !tensor.starts_with(layout_.classifier) &&
          !tensor.ends_with(".num_batches_tracked")) {
        return tensor;
      }
    }
    return std::nullopt;
  }

 private:
  Place Locate(const Network& network, VariableId id) const {
    const Origin& origin = network.origins[id];
    // "NETWORK/UNIT/ROLE" or "NETWORK/UNIT/BatchNorm/ROLE".
    const std::string slim = SlimClassifierName(origin);
    const std::string role = slim.substr(slim.rfind('/') + 1);
    const size_t start = slim.find('/') + 1;
    const size_t end = std::min(slim.find(kNormScope), slim.rfind('/'));
    const std::optional<TorchUnit> unit = layout_.translate(slim.substr(start, end - start));
    if (!unit) return {"such layer"};

    static const std::map<std::string, std::string> kEndings = {{"weights", ".weight"},
                                                                {"depthwise_weights", ".weight"},
                                                                {"biases", ".bias"},
                                                                {"gamma", ".weight"},
                                                                {"beta", ".bias"},
                                                                {"moving_mean", ".running_mean"},
                                                                {"moving_variance", ".running_var"}};
    const bool in_norm = end < slim.rfind('/');
    Place place = {wrapper_ + (in_norm ? unit->norm : unit->conv) + kEndings.at(role),
                   role == "depthwise_weights"};

    // gamma * (x - mean) is (gamma * x) - (gamma * mean).
    const std::string gamma = wrapper_ + unit->norm + ".weight";
    const std::string our_gamma = fmt::format("{}{}/gamma", slim.substr(0, end), kNormScope);
    if ((role.ends_with("weights") || role == "moving_mean") && file_.Contains(gamma) &&
        std::ranges::none_of(network.origins,
                             [&](const Origin& other) { return other.tf1_name.ends_with(our_gamma); })) {
      place.gamma = gamma;
    }
    return place;
  }

  SafetensorsReader file_;
  std::string name_;
  const TorchLayout& layout_;
  std::string wrapper_;
};

}  // namespace

std::unique_ptr<WeightSource> TorchWeights(const std::string& path, std::string name) {
  SafetensorsReader file(path);
  std::vector<std::string_view> titles;
  for (const TorchLayout& layout : TorchLayouts()) {
    titles.push_back(layout.title);
    for (const std::string_view wrapper : {std::string_view(), layout.wrapper}) {
      if (!file.Contains(fmt::format("{}{}", wrapper, layout.marker))) continue;
      CheckTorchSettings(ParentFolder(path), layout);
      return std::make_unique<TorchFile>(std::move(file), std::move(name), layout, std::string(wrapper));
    }
  }
  throw Error("checkpoint-unsupported", name,
              file.entries().empty()
                  ? "it holds no tensors"
                  : fmt::format("its tensors, such as {}, are not those of a backbone that is built",
                                file.entries().begin()->first),
              fmt::format("Use one of these: {}.", fmt::join(titles, "; ")));
}

}  // namespace boxwright
