#include "plan/variants.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/arithmetic.h"
#include "models/backbones/catalog.h"
#include "plan/pace.h"

namespace boxwright::plan {
namespace {

constexpr double kSmallerSide = 0.7;

Variant WithSmallerImages(Variant variant) {
  Resizer& resizer = variant.job.model.resizer;
  const bool is_fixed = resizer.kind == Resizer::Kind::kFixedShape;
  const Size before = is_fixed ? resizer.size : Size{resizer.min_dimension, resizer.max_dimension};
  const Size after = Scaled(before, kSmallerSide, SideMultiple(variant.job.model));
  resizer.size = after;
  resizer.min_dimension = after.height;
  resizer.max_dimension = after.width;
  variant.side_share = std::sqrt(static_cast<double>(Pixels(after)) / static_cast<double>(Pixels(before)));
  if (after != before) variant.change = ToString(resizer);
  return variant;
}

Variant WithHalfTheBatch(Variant variant) {
  int& batch = variant.job.train.batch_size;
  if (batch >= 2 * variant.machine.workers) variant.change = fmt::format("batch_size: {}", batch /= 2);
  return variant;
}

Variant WithSmallerBackbone(Variant variant) {
  BackboneSettings& backbone = variant.job.model.backbone();
  const bool is_ssd = std::holds_alternative<SsdSettings>(variant.job.model.detector);
  const auto* two_stages = std::get_if<FasterRcnnSettings>(&variant.job.model.detector);
  const auto change = [&](const Backbone& kind, std::string_view type) {
    backbone.kind = &kind;
    variant.change = fmt::format("type: \"{}\"", type);
  };
  const auto is_among = [&](const auto&... kinds) { return ((backbone.kind == &kinds) || ...); };
  using namespace backbones;  // NOLINT(google-build-using-namespace)
  if (is_among(kMobileNetV1, kMobileNetV2, kMobileNetV3Small, kMobileNetV3Large) ||
      (is_ssd && is_among(kInceptionV2))) {
    if (backbone.depth_multiplier >= 0.5F)
      variant.change = fmt::format("depth_multiplier: {}", backbone.depth_multiplier /= 2);
  } else if (is_among(kKerasResNet101)) {
    change(kKerasResNet50, "resnet_v1_50_fpn");
  } else if (is_among(kResNet101V2)) {
    change(kResNet50V2, "resnet_v2_50");
  } else if (is_among(kHourglass104)) {
    change(kHourglass52, "hourglass_52");
  } else if (backbone.kind->whole == kEfficientNets[0].whole && backbone.kind->depth > 0) {
    change(kEfficientNets[0], "ssd_efficientnet-b0_bifpn_keras");
  } else if (is_among(kResNet101, kResNet152, kInceptionResNetV2)) {
    change(kResNet50, is_ssd                ? "ssd_resnet50_v1_fpn_keras"
                      : two_stages->pyramid ? "faster_rcnn_resnet50_fpn_keras"
                                            : "faster_rcnn_resnet50_keras");
    // Inception-ResNet's crops are not pooled, and ResNet's are.
    if (auto* settings = std::get_if<FasterRcnnSettings>(&variant.job.model.detector);
        settings != nullptr && !settings->pyramid && settings->classifier.pool_stride == 1) {
      const BoxClassifierSettings usual;
      settings->classifier.crop_size = usual.crop_size;
      settings->classifier.pool_size = usual.pool_size;
      settings->classifier.pool_stride = usual.pool_stride;
      variant.change += ", with its crops";
    }
  } else if (is_ssd && is_among(kResNet50)) {
    change(kMobileNetV1, "ssd_mobilenet_v1_fpn_keras");
  }
  return variant;
}

Variant WithFewerProposals(Variant variant) {
  auto* settings = std::get_if<FasterRcnnSettings>(&variant.job.model.detector);
  if (settings != nullptr && settings->classifier.sampler.count >= 2)
    variant.change = fmt::format("second_stage_batch_size: {}", settings->classifier.sampler.count /= 2);
  return variant;
}

Variant WithFrozenBackbone(Variant variant, const Network& network) {
  const Variable& first = network.graph.variables().front();
  if (first.role == Variable::Role::kFrozen) return variant;
  const size_t end = first.path.find("/layer_with_weights");
  if (end == std::string::npos) return variant;
  const std::string pattern = first.path.substr(0, end);
  variant.job.train.freeze_variables.push_back({pattern});
  variant.change = fmt::format("freeze_variables: \"{}\"", pattern);
  return variant;
}

Variant WithTwiceTheCores(Variant variant) {
  if (variant.machine.gpu) return variant;
  variant.machine.threads = 2 * variant.machine.ThreadCount();
  variant.change = fmt::format("a machine for --threads {}", *variant.machine.threads);
  return variant;
}

Variant WithMoreMemory(Variant variant, const MemoryPlan& memory) {
  if (memory.pass.recomputed == 0) return variant;
  variant.machine.memory_bytes = 2 * memory.budget * variant.machine.workers_here;
  variant.change = fmt::format("--memory {}M", MibNeeded(*variant.machine.memory_bytes));
  return variant;
}

}  // namespace

std::vector<Variant> VariantsOf(const Variant& base, const Network& network, const MemoryPlan& memory) {
  std::vector<Variant> variants = {WithSmallerImages(base),           WithHalfTheBatch(base),
                                   WithSmallerBackbone(base),         WithFewerProposals(base),
                                   WithFrozenBackbone(base, network), WithTwiceTheCores(base),
                                   WithMoreMemory(base, memory)};
  std::erase_if(variants, [](const Variant& variant) { return variant.change.empty(); });
  return variants;
}

}  // namespace boxwright::plan
