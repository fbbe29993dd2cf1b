#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "models/layers.h"
#include "models/necks/necks.h"

namespace boxwright {
namespace {

struct Map {
  std::string name;
  int level = 0;
  Value value = 0;
  bool is_of_backbone = false;  // Each node that reads such a map has its own projection of it.
};

// The original numbers the nodes in the order they are made.
class Nodes {
 public:
  Nodes(Network& network, const NeckStyle& style, const BiFpnSettings& settings)
      : layers_(network, Part::kNeck, "", style.backbone.train_batch_norm),
        hyperparams_(style.hyperparams),
        style_(KernelStyle::Of(hyperparams_)),
        width_(std::max(settings.depth, style.backbone.min_depth)),
        blend_(settings.blend) {}

  // The first input has the node's size, unless it is alone.
  Map Add(std::string name, int level, const std::vector<Map>& inputs) {
    std::vector<Value> values;
    for (const Map& input : inputs) {
      const std::string prefix = fmt::format("{}/input_{}/", name, input.name);
      Value x = input.is_of_backbone ? Project(input.value, prefix, std::ssize(values)) : input.value;
      if (input.level < level) x = layers_.Add(op::MaxPool{Square(3, 2)}, {x}, prefix + "downsample");
      if (input.level > level) x = layers_.Add(op::Upsample{}, {x, values[0]}, prefix + "upsample");
      values.push_back(x);
    }
    const Value result =
        values.size() == 1 ? values[0] : Smooth(Combine(values, name + "/combine"), name + "/post_combine/");
    ++count_;
    return {std::move(name), level, result};
  }

 private:
  std::string Path(const char* list) const {
    return fmt::format("model/_feature_extractor/_bifpn_stage/{}/{}", list, count_);
  }

  Value Project(Value x, const std::string& prefix, int64_t input) const {
    const std::string list = fmt::format("{}/{}/1/", Path("node_input_blocks"), input);
    x = layers_.Conv(x, {list + "0", prefix + "conv"}, width_, {}, style_, BiasOf(hyperparams_));
    return layers_.Norm(x, {list + "1", prefix + "batchnorm"}, hyperparams_.batch_norm);
  }

  Value Combine(const std::vector<Value>& values, const std::string& name) const {
    if (blend_) return layers_.Blend(values, {Path("node_combine_op"), name}, *blend_);
    return std::ranges::fold_left_first(
               values, [&](Value a, Value b) { return layers_.Add(op::Add{}, {a, b}, name); })
        .value();
  }

  Value Smooth(Value x, const std::string& prefix) const {
    const std::string list = Path("node_post_combine_block");
    x = layers_.Separable(layers_.Activate(x, hyperparams_.activation),
                          {list + "/1", prefix + "separable_conv"}, width_, Square(3), style_, style_,
                          BiasOf(hyperparams_));
    return layers_.Norm(x, {list + "/2", prefix + "batchnorm"}, hyperparams_.batch_norm);
  }

  Layers layers_;
  const Hyperparams& hyperparams_;
  KernelStyle style_;
  int width_;
  std::optional<BlendKind> blend_;
  int count_ = 0;
};

}  // namespace

std::vector<Value> AddBiFpn(Network& network, const std::vector<Value>& levels, const NeckStyle& style,
                            const BiFpnSettings& settings) {
  Nodes nodes(network, style, settings);
  const auto name = [](int round, const char* way, int level) {
    return fmt::format("{}_{}_lvl_{}", round, way, level);
  };
  const int lowest = settings.min_level;
  const int highest = settings.max_level;
  std::map<int, Map> maps;
  for (int level = lowest; level <= highest; ++level) {
    maps[level] = level <= kLastBackboneLevel ? Map{name(0, "up", level), level, levels[level - 2], true}
                                              : nodes.Add(name(0, "up", level), level, {maps.at(level - 1)});
  }
  for (int round = 1; round <= settings.rounds; ++round) {
    std::map<int, Map> down = {{highest, maps[highest]}};
    for (int level = highest - 1; level >= lowest; --level)
      down[level] = nodes.Add(name(round, "dn", level), level, {maps[level], down[level + 1]});
    maps[lowest] = down[lowest];
    for (int level = lowest + 1; level <= highest; ++level) {
      std::vector<Map> inputs = {maps[level], maps[level - 1]};
      if (level < highest) inputs.insert(inputs.begin() + 1, down[level]);
      maps[level] = nodes.Add(name(round, "up", level), level, inputs);
    }
  }
  std::vector<Value> values;
  values.reserve(maps.size());
  for (const auto& [level, map] : maps) values.push_back(map.value);
  return values;
}

}  // namespace boxwright
