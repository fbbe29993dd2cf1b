#include <fmt/format.h>

#include <algorithm>

#include "models/backbones/catalog.h"

namespace boxwright::backbones {
namespace {

// One convolution of a branch. `tag` is its place in slim's names: "0a" in "Conv2d_0a_1x1".
struct Step {
  std::string_view tag;
  int channels;
  Window window;
};

using Branch = std::vector<Step>;

// Keras numbers the layers that have no name in the order they are made.
constexpr int kFirstStageUnits = 156;

class InceptionResNet {
 public:
  InceptionResNet(const Layers& layers, const BackboneSettings& settings, int first_unit)
      : layers_(layers), hyperparams_(settings.hyperparams.value()), next_unit_(first_unit) {}

  Value Chain(Value x, const std::string& scope, const Branch& steps) {
    for (const Step& step : steps) {
      const std::string number = next_unit_ == 0 ? "" : fmt::format("_{}", next_unit_);
      ++next_unit_;
      const std::string tf1 = fmt::format("{}Conv2d_{}{}{}x{}", scope, step.tag, step.tag.empty() ? "" : "_",
                                          step.window.size.height, step.window.size.width);
      x = Unit(x, UnitName::InBackbone("conv2d" + number, "freezable_batch_norm" + number, tf1), step);
    }
    return x;
  }

  Value Unit(Value x, const UnitName& name, const Step& step) const {
    return layers_.Unit(x, name, step.channels, step.window, hyperparams_, {});
  }

  std::vector<Value> Branches(Value x, const std::string& scope, const std::vector<Branch>& branches) {
    std::vector<Value> ends;
    ends.reserve(branches.size());
    for (const Branch& branch : branches)
      ends.push_back(Chain(x, fmt::format("{}/Branch_{}/", scope, ends.size()), branch));
    return ends;
  }

  Value Reduction(Value x, const std::string& name, const std::vector<Branch>& branches, const Window& pool) {
    std::vector<Value> ends = Branches(x, "Mixed_" + name, branches);
    ends.push_back(layers_.Add(op::MaxPool{pool}, {x}, "pool_" + name));
    return layers_.Add(op::Concat{}, ends, "mixed_" + name);
  }

  Value Residual(Value x, const std::string& name, const std::string& scope,
                 const std::vector<Branch>& branches, float scale) {
    const Value mixed = layers_.Add(op::Concat{}, Branches(x, scope, branches), name + "_mixed");
    const Value up = layers_.Conv(mixed, {"", name + "_conv", scope + "/Conv2d_1x1"}, layers_.channels(x), {},
                                  KernelStyle::Of(hyperparams_), 0);
    return layers_.Add(op::Add{scale}, {x, up}, name);
  }

  Value Repeat(Value x, int count, const std::string& kind, const std::string& scope,
               const std::vector<Branch>& branches, float scale) {
    for (int block = 1; block <= count; ++block) {
      const std::string name = fmt::format("{}_{}", kind, block);
      x = layers_.Activate(Residual(x, name, fmt::format("{}/{}", scope, name), branches, scale),
                           hyperparams_.activation);
    }
    return x;
  }

 private:
  const Layers& layers_;
  Hyperparams hyperparams_;
  int next_unit_;
};

// Padding is SAME throughout, unlike the classifier's, so that cells stay aligned with anchors.
Value FirstStage(const Layers& layers, Value image, const BackboneSettings& settings, int stride) {
  InceptionResNet net(layers, settings, 0);
  const Window one = {};
  const Window three = Square(3);
  Value x = net.Chain(image, "", {{"1a", 32, Square(3, 2)}, {"2a", 32, three}, {"2b", 64, three}});
  x = layers.Add(op::MaxPool{Square(3, 2)}, {x}, "pool_3a");
  x = net.Chain(x, "", {{"3b", 80, one}, {"4a", 192, three}});
  x = layers.Add(op::MaxPool{Square(3, 2)}, {x}, "pool_5a");

  std::vector<Value> ends = net.Branches(x, "Mixed_5b",
                                         {{{"", 96, one}},
                                          {{"0a", 48, one}, {"0b", 64, Square(5)}},
                                          {{"0a", 64, one}, {"0b", 96, three}, {"0c", 96, three}}});
  ends.push_back(
      net.Chain(layers.Add(op::AveragePool{three}, {x}, "pool_5b"), "Mixed_5b/Branch_3/", {{"0b", 64, one}}));
  x = layers.Add(op::Concat{}, ends, "mixed_5b");

  x = net.Repeat(x, 10, "block35", "Repeat",
                 {{{"", 32, one}},
                  {{"0a", 32, one}, {"0b", 32, three}},
                  {{"0a", 32, one}, {"0b", 48, three}, {"0c", 64, three}}},
                 0.17F);
  const Window reduce = Square(3, stride / 8);
  x = net.Reduction(
      x, "6a", {{{"1a", 384, reduce}}, {{"0a", 256, one}, {"0b", 256, three}, {"1a", 384, reduce}}}, reduce);
  const int dilation = 16 / stride;
  return net.Repeat(
      x, 20, "block17", "Repeat_1",
      {{{"", 192, one}},
       {{"0a", 128, one}, {"0b", 160, {{1, 7}, 1, dilation}}, {"0c", 192, {{7, 1}, 1, dilation}}}},
      0.1F);
}

Value SecondStage(const Layers& layers, Value crops, const BackboneSettings& settings) {
  InceptionResNet net(layers, settings, kFirstStageUnits);
  const Window one = {};
  const Window reduce = Square(3, 2, settings.dialect == Dialect::kSlim ? Padding::kValid : Padding::kSame);
  Value x = net.Reduction(crops, "7a",
                          {{{"0a", 256, one}, {"1a", 384, reduce}},
                           {{"0a", 256, one}, {"1a", 288, reduce}},
                           {{"0a", 256, one}, {"0b", 288, Square(3)}, {"1a", 320, reduce}}},
                          reduce);
  const std::vector<Branch> block8 = {{{"", 192, one}},
                                      {{"0a", 192, one}, {"0b", 224, {{1, 3}}}, {"0c", 256, {{3, 1}}}}};
  x = net.Repeat(x, 9, "block8", "Repeat", block8, 0.2F);
  x = net.Residual(x, "block8_10", "Block8", block8, 1);
  return net.Unit(x, UnitName::InBackbone("conv_7b", "conv_7b_bn", "Conv2d_7b_1x1"), {"", 1536, one});
}

}  // namespace

constexpr Backbone kInceptionResNetV2 = {
    .scope = "InceptionResnetV2",
    .hyperparams = {.batch_norm = BatchNormSettings{.decay = 0.9997F, .epsilon = 1e-3F}},
    .scaling = kPlusMinusOne,
    .first_stage = FirstStage,
    .second_stage = SecondStage};

}  // namespace boxwright::backbones
