// CenterNet's ways up to kCenterStride, with Keras's defaults throughout.

#include <fmt/format.h>

#include <array>

#include "models/layers.h"
#include "models/necks/necks.h"

namespace boxwright {
namespace {

constexpr Hyperparams kDefaults = {.batch_norm = BatchNormSettings{.decay = 0.99F, .scale = true}};

class Climb {
 public:
  explicit Climb(Network& network) : layers_(network, Part::kNeck, "", true) {}

  Value ByTransposing(Value x) {
    for (const int channels : {256, 128, 64}) {
      x = Finish(layers_.Conv(x, Next("conv"), channels, Square(3), {}, 0));
      x = Finish(layers_.TransposedConv(x, Next("transposed_conv"), channels, Square(3, 2)));
    }
    return x;
  }

  // `widths` are those of the sums at levels 4 to 2, and then of the result.
  Value ByPyramid(const std::vector<Value>& levels, const std::array<int, 4>& widths, bool separable) {
    Value x = layers_.Conv(levels.back(), Next("lateral"), widths[0], {}, {}, 0);
    for (int i = 0; i < 3; ++i) {
      const Value side = layers_.Conv(levels[2 - i], Next("lateral"), widths.at(i), {}, {}, 0);
      x = layers_.Add(op::Upsample{}, {x, side}, fmt::format("upsampling_{}", 4 - i));
      x = layers_.Add(op::Add{}, {x, side}, fmt::format("top_down_{}", 4 - i));
      const LayerName name = Next("conv");
      x = Finish(separable ? layers_.Separable(x, name, widths.at(i + 1), Square(3), {}, {}, 0)
                           : layers_.Conv(x, name, widths.at(i + 1), Square(3), {}, 0));
    }
    return x;
  }

 private:
  // The backbone is the model's first layer.
  LayerName Next(const char* kind) {
    ++count_;
    return {fmt::format("model/_feature_extractor/_feature_extractor_model/layer_with_weights-{}", count_),
            fmt::format("neck_{}_{}", count_, kind)};
  }
  Value Finish(Value x) { return layers_.NormAndActivate(x, Next("batchnorm"), kDefaults); }

  Layers layers_;
  int count_ = 0;
};

}  // namespace

std::vector<Value> AddCenterNeck(Network& network, const std::vector<Value>& maps, CenterNeck neck) {
  if (neck == CenterNeck::kNone) return maps;
  if (neck == CenterNeck::kTransposed) return {Climb(network).ByTransposing(maps.back())};
  if (neck == CenterNeck::kPyramid) return {Climb(network).ByPyramid(maps, {256, 128, 64, 64}, false)};
  return {Climb(network).ByPyramid(maps, {64, 32, 24, 24}, neck == CenterNeck::kThinSeparablePyramid)};
}

}  // namespace boxwright
