#include "engine/weights/torch_settings.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <regex>

#include "base/error.h"
#include "models/backbones/catalog.h"
#include "storage/files.h"
#include "storage/hub.h"
#include "storage/input_file.h"

namespace boxwright {
namespace {

using Json = nlohmann::json;

bool Agree(const Json& a, const Json& b) {
  if (a.is_number() && b.is_number())
    return std::abs(a.get<double>() - b.get<double>()) <= 1e-3 * std::abs(b.get<double>());
  if (a.is_array() && b.is_array()) return std::ranges::equal(a, b, Agree);
  return a == b;
}

class SettingsFile {
 public:
  SettingsFile(std::string path, const TorchLayout& layout) : path_(std::move(path)), layout_(layout) {
    if (!Exists(path_)) return;
    json_ = Json::parse(ReadFile(path_, 1 << 26), nullptr, false);
    if (!json_.is_object()) {
      throw Error("checkpoint-corrupt", path_, "this is not a JSON object",
                  "Copy the file again, or remove it.");
    }
  }

  // A setting that is not there has its library's default, which is the one we build.
  void Expect(const std::string& pointer, const Json& wanted) const {
    const Json* value = Find(pointer);
    if (value != nullptr && !Agree(*value, wanted)) Refuse(pointer, wanted.dump());
  }

  void ExpectText(const std::string& pointer, const std::string& pattern) const {
    const Json* value = Find(pointer);
    if (value == nullptr) return;
    if (!value->is_string() || !std::regex_match(value->get<std::string>(), std::regex(pattern)))
      Refuse(pointer, pattern);
  }

 private:
  const Json* Find(const std::string& pointer) const {
    const Json::json_pointer place("/" + pointer);
    return json_.contains(place) ? &json_.at(place) : nullptr;
  }

  [[noreturn]] void Refuse(const std::string& pointer, const std::string& wanted) const {
    throw Error("checkpoint-unsupported", path_,
                fmt::format("{} is {}, but the {} is built for {} only", pointer, Find(pointer)->dump(),
                            layout_.title, wanted),
                "Use weights of the plain network. docs/starting-weights.md lists some.");
  }

  std::string path_;
  const TorchLayout& layout_;
  Json json_ = Json::object();
};

}  // namespace

void CheckTorchSettings(const std::string& folder, const TorchLayout& layout) {
  const PixelScaling scaling = ScalingOf({.kind = layout.backbone, .dialect = layout.dialect});
  Json mean;
  Json deviation;
  for (int c = 0; c < 3; ++c) {
    const auto rounded = [](double value) { return std::round(value * 1e3) / 1e3; };
    mean.push_back(rounded(-scaling.offset.at(c) / scaling.scale.at(c) / 255));
    deviation.push_back(rounded(1 / scaling.scale.at(c) / 255));
  }

  if (layout.needs_config && !Exists(JoinPath(folder, kHubConfigName))) {
    throw Error(
        "checkpoint-unsupported", folder,
        fmt::format("it has no {}, without which a {} cannot be told from networks that pad otherwise",
                    kHubConfigName, layout.title),
        "Put the model's config.json beside its weights.");
  }
  const SettingsFile config(JoinPath(folder, kHubConfigName), layout);
  config.ExpectText("architecture",
                    "resnet(50|101|152)|mobilenetv2_[0-9]+|inception_resnet_v2|tf_efficientnet_b[0-7]");
  config.Expect("pretrained_cfg/mean", mean);
  config.Expect("pretrained_cfg/std", deviation);
  config.Expect("hidden_act", layout.backbone == &backbones::kResNet50 ? "relu" : "relu6");
  config.Expect("downsample_in_first_stage", false);
  config.Expect("downsample_in_bottleneck", false);
  config.Expect("tf_padding", true);
  config.Expect("output_stride", 32);
  config.Expect("layer_norm_eps", 1e-3);

  const SettingsFile preprocessor(JoinPath(folder, kHubPreprocessorName), layout);
  preprocessor.Expect("do_normalize", true);
  preprocessor.Expect("image_mean", mean);
  preprocessor.Expect("image_std", deviation);
}

}  // namespace boxwright
