#include "models/detectors/center_heads.h"

#include <fmt/format.h>

#include "models/detectors/heads.h"
#include "models/layers.h"

namespace boxwright {

CenterPredictions AddCenterHeads(Network& network, Value map, int stack, const CenterNetSettings& settings) {
  const Layers layers(network, Part::kHead, "", true);
  const auto add = [&](const char* edge, const char* name, const CenterHead& head, int channels, float bias) {
    const std::string list = fmt::format("model/_prediction_head_dict/{}/{}", edge, stack);
    const auto hidden = static_cast<int>(head.channels.size());
    // A ReLU follows each but the last.
    const auto layer = [&](int i) {
      return LayerName::InSequential(list, i, 2 * i,
                                     i < hidden ? fmt::format("{}Tower_{}/conv_{}", name, stack, i)
                                                : fmt::format("{}Predictor_{}", name, stack));
    };
    Value x = map;
    for (int i = 0; i < hidden; ++i) {
      const Window window = Square(head.kernel_sizes[i]);
      x = settings.separable_heads ? layers.Separable(x, layer(i), head.channels[i], window, {}, {}, 0)
                                   : layers.Conv(x, layer(i), head.channels[i], window, {}, 0);
      x = layers.Activate(x, ActivationKind::kRelu);
    }
    return layers.Conv(x, layer(hidden), channels, {}, {}, bias);
  };
  const CenterPredictions predictions = {
      add("object_center", "Center", settings.heat_head, settings.heat.classes, settings.heat_bias),
      add("box.Sscale", "Size", settings.size_head, 2, 0),
      add("box.Soffset", "Offset", settings.offset_head, 2, 0)};
  network.class_kernel = LastKernel(network.graph, predictions.logits);
  network.background_columns = 0;
  return predictions;
}

}  // namespace boxwright
