#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "models/backbones/catalog.h"

namespace boxwright::backbones {
namespace {

struct Stack {
  int channels;
  int side;
  int blocks;
  int stride;
  int block_of_level;  // The original takes a level from this block, however many follow. -1 for none.
};

constexpr Stack kStacks[] = {{16, 3, 1, 1, -1}, {24, 3, 2, 2, 1},   {40, 5, 2, 2, 1}, {80, 3, 3, 2, -1},
                             {112, 5, 3, 1, 2}, {192, 5, 4, 2, -1}, {320, 3, 1, 1, 0}};
constexpr std::array kWidths = {1.0, 1.0, 1.1, 1.2, 1.4, 1.6, 1.8, 2.0};
constexpr std::array kDepths = {1.0, 1.1, 1.2, 1.4, 1.8, 2.2, 2.6, 3.1};
constexpr double kMostDropped = 0.2;

constexpr Hyperparams kHyperparams = {
    {.kind = Initializer::Kind::kScaledTruncatedNormal, .factor = 2, .fan = Initializer::Fan::kOut},
    {.l2 = 1e-5F},
    ActivationKind::kSwish,
    BatchNormSettings{.decay = 0.99F, .epsilon = 1e-3F, .scale = true}};

UnitName Named(const std::string& name) { return UnitName::InBackbone(name + "_conv2d", name + "_bn", name); }

class Blocks {
 public:
  // Of a config's hyperparameters only the weight of the penalty counts, and always as L2.
  Blocks(const Layers& layers, const Penalty& given) : layers_(layers) {
    hyperparams_.penalty = {.l2 = given.l2 + 2 * given.l1};
  }

  KernelStyle style() const { return {hyperparams_.initializer, hyperparams_.penalty, hyperparams_.penalty}; }

  Value Unit(Value x, const std::string& name, int channels, const Window& window = {}) const {
    return layers_.Unit(x, Named(name), channels, window, hyperparams_, {});
  }

  Value Block(Value input, const std::string& prefix, int expansion, int channels, const Window& window,
              double dropped) const {
    Value x = expansion == 1 ? input : Unit(input, prefix + "expand", expansion * layers_.channels(input));
    const UnitName depthwise = Named(prefix + "depthwise");
    x = layers_.Depthwise(x, depthwise.conv, window, {hyperparams_.initializer}, {});
    x = layers_.NormAndActivate(x, depthwise.norm, hyperparams_);
    x = layers_.SqueezeAndExcite(
        x,
        {Named(prefix + "se_reduce").conv, Named(prefix + "se_expand").conv,
         std::max(layers_.channels(input) / 4, 1), ActivationKind::kSwish, ActivationKind::kSigmoid},
        style());
    const UnitName project = Named(prefix + "project");
    x = layers_.Norm(layers_.Conv(x, project.conv, channels, {}, style(), {}), project.norm,
                     hyperparams_.batch_norm);
    if (window.stride > 1 || channels != layers_.channels(input)) return x;
    if (dropped > 0)
      x = layers_.Add(op::Dropout{static_cast<float>(1 - dropped), true}, {x}, prefix + "drop");
    return layers_.Add(op::Add{}, {x, input}, prefix + "add");
  }

 private:
  const Layers& layers_;
  Hyperparams hyperparams_ = kHyperparams;
};

BackboneMaps EfficientNet(const Layers& layers, Value image, const BackboneSettings& settings, Use) {
  const Blocks net(layers, settings.hyperparams.value().penalty);
  const auto width = [&](int channels) { return Divisible(channels * kWidths.at(settings.kind->depth)); };
  const auto blocks = [&](const Stack& stack) {
    return static_cast<int>(std::ceil(kDepths.at(settings.kind->depth) * stack.blocks));
  };
  const int all =
      std::ranges::fold_left(kStacks, 0, [&](int sum, const Stack& stack) { return sum + blocks(stack); });

  std::vector<Value> levels;
  Value x = net.Unit(image, "stem", width(32), Square(3, 2));
  for (int index = 0, done = 0; index < std::ssize(kStacks); ++index) {
    const Stack& stack = kStacks[index];
    for (int block = 0; block < blocks(stack); ++block, ++done) {
      x = net.Block(x, fmt::format("stack_{}/block_{}/", index, block), index == 0 ? 1 : 6,
                    width(stack.channels), Square(stack.side, block == 0 ? stack.stride : 1),
                    settings.drops_blocks ? kMostDropped * done / all : 0);
      if (block == stack.block_of_level) levels.push_back(x);
    }
  }
  // The classifier stays in the original's detector, where its penalty counts in the loss.
  x = layers.Add(op::SpatialMean{}, {net.Unit(x, "top", width(1280))}, "top_pool");
  KernelStyle style = net.style();
  style.initializer = {.factor = 1.F / 3, .fan = Initializer::Fan::kOut};
  return {levels, layers.Dense(x, {"", "logits", "logits"}, 1000, 1, style)};
}

constexpr Backbone Scaled(int depth) {
  return {.scope = "efficientnet",
          .depth = depth,
          .hyperparams = kHyperparams,
          .scaling = kImageNetScaling,
          .whole = EfficientNet,
          .used_model = "_efficientnet",
          .has_widths = false};
}

}  // namespace

constexpr std::array<Backbone, 8> kEfficientNets = {Scaled(0), Scaled(1), Scaled(2), Scaled(3),
                                                    Scaled(4), Scaled(5), Scaled(6), Scaled(7)};

}  // namespace boxwright::backbones
