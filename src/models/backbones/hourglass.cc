#include <fmt/format.h>

#include <span>

#include "models/backbones/catalog.h"

namespace boxwright::backbones {
namespace {

struct Stage {
  int channels;
  int blocks;
};

struct Plan {
  int stem;
  std::vector<Stage> stages;
  int stacks = 1;
};

Plan PlanOf(int depth) {
  if (depth == 10) return {32, {{64, 1}, {64, 1}}};
  if (depth == 20) return {48, {{96, 1}, {96, 2}, {144, 2}}};
  if (depth == 32) return {48, {{96, 2}, {96, 2}, {144, 2}, {144, 2}}};
  if (depth == 52) return {64, {{128, 2}, {128, 2}, {192, 2}, {192, 2}, {192, 2}, {256, 4}}};
  return {128, {{256, 2}, {256, 2}, {384, 2}, {384, 2}, {384, 2}, {512, 4}}, 2};
}

// Its layers are named by their paths.
class Hourglass {
 public:
  Hourglass(const Layers& layers, const Hyperparams& hyperparams)
      : layers_(layers), hyperparams_(hyperparams) {}

  Value Linear(Value x, const std::string& path, int channels, int side, int stride = 1) const {
    const auto name = [&](const char* layer) {
      return LayerName{"model/_feature_extractor/_network/" + path + layer, path + layer};
    };
    x = layers_.Conv(x, name("/conv"), channels, Square(side, stride, Padding::kSymmetric), {}, {});
    return layers_.Norm(x, name("/norm"), hyperparams_.batch_norm);
  }
  Value Relu(Value x) const { return layers_.Activate(x, ActivationKind::kRelu); }
  Value Sum(Value a, Value b, const std::string& path) const {
    return layers_.Add(op::Add{}, {a, b}, path + "/add");
  }

  Value Residual(Value input, const std::string& path, int channels, int stride = 1) const {
    const Value x = Linear(Relu(Linear(input, path + "/conv_block", channels, 3, stride)), path, channels, 3);
    const bool projects = stride > 1 || channels != layers_.channels(input);
    return Relu(Sum(x, projects ? Linear(input, path + "/skip", channels, 1, stride) : input, path));
  }

  // NOLINTNEXTLINE(misc-no-recursion): once for each stage.
  Value DownAndUp(Value input, const std::string& path, std::span<const Stage> stages) const {
    const auto [outer, blocks] = stages[0];
    const int inner = stages[1].channels;
    const Value across = Repeat(input, path + "/encoder_block1", blocks, outer, outer);
    Value x = Repeat(input, path + "/encoder_block2", blocks, inner, inner, 2);
    x = stages.size() > 2 ? DownAndUp(x, path + "/inner_block/0", stages.subspan(1))
                          : Repeat(x, path + "/inner_block", stages[1].blocks, inner, inner);
    x = Repeat(x, path + "/decoder_block", blocks, inner, outer);
    return Sum(across, layers_.Add(op::Upsample{}, {x, across}, path + "/upsample"), path);
  }

 private:
  Value Repeat(Value x, const std::string& list, int blocks, int channels, int last_channels,
               int stride = 1) const {
    for (int i = 0; i < blocks; ++i)
      x = Residual(x, fmt::format("{}/{}", list, i), i + 1 == blocks ? last_channels : channels,
                   i == 0 ? stride : 1);
    return x;
  }

  const Layers& layers_;
  const Hyperparams& hyperparams_;
};

// A map for each stack, all at kCenterStride.
BackboneMaps Stacks(const Layers& layers, Value image, const BackboneSettings& settings, Use) {
  const Hourglass net(layers, settings.hyperparams.value());
  const Plan plan = PlanOf(settings.kind->depth);
  const int width = plan.stages[0].channels;
  Value x = net.Relu(net.Linear(image, "downsample_input/conv_block", plan.stem, 7, 2));
  x = net.Residual(x, "downsample_input/residual_block", width, 2);
  std::vector<Value> maps;
  for (int stack = 0; stack < plan.stacks; ++stack) {
    const auto item = [&](const char* list) { return fmt::format("{}/{}", list, stack); };
    maps.push_back(net.Relu(
        net.Linear(net.DownAndUp(x, item("hourglass_network"), plan.stages), item("output_conv"), width, 3)));
    if (stack + 1 == plan.stacks) break;
    const Value earlier = net.Linear(x, item("intermediate_conv1"), width, 1);
    x = net.Relu(net.Sum(earlier, net.Linear(maps.back(), item("intermediate_conv2"), width, 1),
                         item("intermediate")));
    x = net.Residual(x, item("intermediate_residual"), width);
  }
  return {maps};
}

constexpr Backbone OfDepth(int depth, int side_multiple) {
  return {.scope = "hourglass",
          .depth = depth,
          .hyperparams = {.batch_norm =
                              BatchNormSettings{
                                  .decay = 0.1F, .epsilon = 1e-5F, .scale = true, .unbiased = false}},
          .whole = Stacks,
          .has_widths = false,
          .side_multiple = side_multiple};
}

}  // namespace

constexpr Backbone kHourglass10 = OfDepth(10, 8);
constexpr Backbone kHourglass20 = OfDepth(20, 16);
constexpr Backbone kHourglass32 = OfDepth(32, 32);
constexpr Backbone kHourglass52 = OfDepth(52, 128);
constexpr Backbone kHourglass104 = OfDepth(104, 128);

}  // namespace boxwright::backbones
