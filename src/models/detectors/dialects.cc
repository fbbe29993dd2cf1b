#include "models/detectors/dialects.h"

#include <algorithm>

#include "models/backbones/backbone.h"
#include "models/detectors/detector.h"

namespace boxwright {
namespace {

bool SlideAlike(const Window& a, const Window& b) {
  return a.size == b.size && a.stride == b.stride && a.dilation == b.dilation && a.padding == b.padding;
}

// Only what a dialect can change is compared.
bool ComputeAlike(const Node& a, const Node& b) {
  if (a.op.index() != b.op.index() || a.inputs != b.inputs || a.channels != b.channels ||
      VariablesOf(a.op) != VariablesOf(b.op)) {
    return false;
  }
  return std::visit(
      [&]<typename Kind>(const Kind& op) {
        const Kind& other = std::get<Kind>(b.op);
        if constexpr (requires { op.window; }) return SlideAlike(op.window, other.window);
        if constexpr (std::is_same_v<Kind, op::BatchNorm>) return op.epsilon == other.epsilon;
        if constexpr (std::is_same_v<Kind, op::Activation>) return op.kind == other.kind;
        return true;
      },
      a.op);
}

}  // namespace

bool AgreesWithOriginal(const Network& network, const ModelSettings& model) {
  if (!model.backbone().kind->is_in_tf2) return false;
  // At stride 8 the original refuses a ResNet, and fails in the second stage of Inception-ResNet.
  const auto* faster_rcnn = std::get_if<FasterRcnnSettings>(&model.detector);
  if (faster_rcnn != nullptr && faster_rcnn->stride == 8 && !faster_rcnn->pyramid) return false;
  const std::unique_ptr<Detector> original = MakeDetector(model, Dialect::kKeras);
  return network.scaling == original->network().scaling &&
         std::ranges::equal(network.graph.nodes(), original->graph().nodes(), ComputeAlike);
}

}  // namespace boxwright
