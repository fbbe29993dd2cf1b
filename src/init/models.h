#pragma once

#include <array>
#include <string_view>

namespace boxwright {

// A detector that `init` can set up.
struct ModelChoice {
  enum class Family { kPyramid, kPlainSsd, kFasterRcnn };

  std::string_view name;
  Family family;
  std::string_view extractor;
  std::string_view weights;
  // Matches the layers that see edges and colours, which need no training and take long over it.
  std::string_view early_layers;
  int batch;
  double rate;  // Adam's, for a short run from the weights.
  // The time to train on one photo, in operations at the processor's peak.
  double cost_per_pixel;
  double cost_per_photo = 0;
};

inline constexpr std::string_view kMobileNet = "hf://timm/mobilenetv2_100.ra_in1k";
inline constexpr std::string_view kMobileNetStart = "(bn_)?Conv1|expanded_conv|block_[123]_";
inline constexpr std::string_view kResNet = "hf://timm/resnet50.tv_in1k";

// The first is the default.
inline constexpr std::array<ModelChoice, 4> kModelChoices = {{
    {"ssd_mobilenet_v2_fpnlite", ModelChoice::Family::kPyramid, "ssd_mobilenet_v2_fpn_keras", kMobileNet,
     kMobileNetStart, 8, 3e-3, 46e3},
    {"ssd_mobilenet_v2", ModelChoice::Family::kPlainSsd, "ssd_mobilenet_v2_keras", kMobileNet,
     kMobileNetStart, 8, 2e-3, 50e3},
    {"faster_rcnn_resnet50", ModelChoice::Family::kFasterRcnn, "faster_rcnn_resnet50_keras", kResNet,
     "conv[12]_", 2, 1e-4, 350e3, 30e9},
    {"faster_rcnn_inception_resnet_v2", ModelChoice::Family::kFasterRcnn,
     "faster_rcnn_inception_resnet_v2_keras", "hf://timm/inception_resnet_v2.tf_in1k", "", 2, 1e-4, 700e3,
     250e9},
}};

}  // namespace boxwright
