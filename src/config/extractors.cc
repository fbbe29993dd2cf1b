#include "config/extractors.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/spelling.h"
#include "models/backbones/catalog.h"

namespace boxwright::config {
namespace {

using namespace backbones;  // NOLINT(google-build-using-namespace): the table names them all.
using enum Extractor::Neck;

// A name that ends in "[_keras]" stands for two: without that it is TensorFlow 1's.
struct Named {
  std::string_view detector;
  std::string_view name;
  Extractor extractor;
};

constexpr std::string_view kBothVersions = "[_keras]";

const Named kExtractors[] = {
    {"ssd", "ssd_mobilenet_v1[_keras]", {&kMobileNetV1}},
    {"ssd", "ssd_mobilenet_v2[_keras]", {&kMobileNetV2}},
    {"ssd", "ssd_mobilenet_v3_small", {&kMobileNetV3Small}},
    {"ssd", "ssd_mobilenet_v3_large", {&kMobileNetV3Large}},
    {"ssd", "ssd_inception_v2", {&kInceptionV2}},
    {"ssd", "ssd_mobilenet_v1_fpn[_keras]", {&kMobileNetV1, kPyramid}},
    {"ssd", "ssd_mobilenet_v2_fpn[_keras]", {&kMobileNetV2, kPyramid}},
    {"ssd", "ssd_resnet50_v1_fpn[_keras]", {&kResNet50, kPyramid}},
    {"ssd", "ssd_resnet101_v1_fpn[_keras]", {&kResNet101, kPyramid}},
    {"ssd", "ssd_resnet152_v1_fpn[_keras]", {&kResNet152, kPyramid}},
    {"ssd", "ssd_efficientnet-b0_bifpn_keras", {&kEfficientNets.at(0), kBiFpn}},
    {"ssd", "ssd_efficientnet-b1_bifpn_keras", {&kEfficientNets.at(1), kBiFpn}},
    {"ssd", "ssd_efficientnet-b2_bifpn_keras", {&kEfficientNets.at(2), kBiFpn}},
    {"ssd", "ssd_efficientnet-b3_bifpn_keras", {&kEfficientNets.at(3), kBiFpn}},
    {"ssd", "ssd_efficientnet-b4_bifpn_keras", {&kEfficientNets.at(4), kBiFpn}},
    {"ssd", "ssd_efficientnet-b5_bifpn_keras", {&kEfficientNets.at(5), kBiFpn}},
    {"ssd", "ssd_efficientnet-b6_bifpn_keras", {&kEfficientNets.at(6), kBiFpn}},
    {"ssd", "ssd_efficientnet-b7_bifpn_keras", {&kEfficientNets.at(7), kBiFpn}},

    {"faster_rcnn", "faster_rcnn_resnet50[_keras]", {&kResNet50}},
    {"faster_rcnn", "faster_rcnn_resnet101[_keras]", {&kResNet101}},
    {"faster_rcnn", "faster_rcnn_resnet152[_keras]", {&kResNet152}},
    {"faster_rcnn", "faster_rcnn_inception_v2", {&kInceptionV2}},
    {"faster_rcnn", "faster_rcnn_inception_resnet_v2[_keras]", {&kInceptionResNetV2}},
    {"faster_rcnn", "faster_rcnn_resnet50_fpn_keras", {&kResNet50, kPyramid}},
    {"faster_rcnn", "faster_rcnn_resnet101_fpn_keras", {&kResNet101, kPyramid}},
    {"faster_rcnn", "faster_rcnn_resnet152_fpn_keras", {&kResNet152, kPyramid}},

    {"center_net", "hourglass_10", {&kHourglass10}},
    {"center_net", "hourglass_20", {&kHourglass20}},
    {"center_net", "hourglass_32", {&kHourglass32}},
    {"center_net", "hourglass_52", {&kHourglass52}},
    {"center_net", "hourglass_104", {&kHourglass104}},
    {"center_net", "resnet_v1_50_fpn", {&kKerasResNet50, kPyramid, CenterNeck::kPyramid}},
    {"center_net", "resnet_v1_101_fpn", {&kKerasResNet101, kPyramid, CenterNeck::kPyramid}},
    {"center_net", "resnet_v2_50", {&kResNet50V2, kPlain, CenterNeck::kTransposed}},
    {"center_net", "resnet_v2_101", {&kResNet101V2, kPlain, CenterNeck::kTransposed}},
    {"center_net", "mobilenet_v2_fpn", {&kMobileNetV2, kPyramid, CenterNeck::kThinPyramid}},
    {"center_net", "mobilenet_v2_fpn_sep_conv", {&kMobileNetV2, kPyramid, CenterNeck::kThinSeparablePyramid}},
};

// A name with one of these is another of the original's, and no misspelling.
std::vector<std::string> MarksOfOthers(std::string_view detector, const std::string& type) {
  if (detector == "center_net" && type == "mobilenet_v2") return {type};
  if (detector == "center_net") return {"_18", "_34"};
  if (detector == "faster_rcnn") return {"nas", "mobilenet"};
  return {"inception_v3", "custom", "_ppn", "nas", "mobiledet", "edgetpu", "embedded"};
}

Extractor OfTensorFlow1(const Section& section, Extractor extractor, const std::string& type) {
  section.Report(
      Severity::kWarning, "config-tf1-extractor", "type",
      fmt::format("is {}, a TensorFlow 1 name, which the original refuses on TensorFlow 2", type),
      extractor.backbone->is_in_tf2
          ? fmt::format(
                "Keep it to start from a TensorFlow 1 checkpoint. Its TensorFlow 2 equivalent is {}_keras.",
                type)
          : "Keep it. It has no TensorFlow 2 equivalent, so only Boxwright and its exports can use the "
            "result.");
  extractor.dialect = Dialect::kSlim;
  return extractor;
}

}  // namespace

std::optional<Extractor> ReadExtractorType(const Section& feature_extractor, std::string_view detector) {
  const std::string type = feature_extractor.Text("type");
  std::vector<std::string> names;
  std::vector<Extractor> extractors;
  for (const auto& [its_detector, name, extractor] : kExtractors) {
    if (its_detector != detector) continue;
    const std::string_view stem = name.substr(0, name.find(kBothVersions));
    const bool has_both = stem != name;
    if (type == stem && (has_both || !extractor.backbone->is_in_tf2))
      return OfTensorFlow1(feature_extractor, extractor, type);
    if (type == names.emplace_back(has_both ? fmt::format("{}_keras", stem) : std::string(name)))
      return extractor;
    extractors.push_back(extractor);
  }
  if (type.empty()) {
    feature_extractor.Report(Severity::kError, "config-missing", "type", "is missing",
                             "Use " + Alternatives(names) + ".");
    return std::nullopt;
  }
  return feature_extractor.RefuseName("type", type, names, MarksOfOthers(detector, type))
      .transform([&](int meant) { return extractors[meant]; });
}

}  // namespace boxwright::config
