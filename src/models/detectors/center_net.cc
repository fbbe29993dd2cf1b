#include "models/detectors/center_net.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/arithmetic.h"
#include "models/backbones/backbone.h"
#include "models/detectors/center_heads.h"
#include "models/necks/necks.h"

namespace boxwright {
namespace {

// Weights from other libraries expect their own pixels, whatever the config says.
bool HeedsConfig(const CenterNetSettings& settings) { return settings.backbone.dialect == Dialect::kKeras; }

// The config may reverse the channels and scale them, and then the backbone may do both again.
PixelScaling WholeScaling(const CenterNetSettings& settings) {
  const PixelScaling own = ScalingOf(settings.backbone);
  if (!HeedsConfig(settings)) return own;
  PixelScaling whole;
  for (int colour = 0; colour < 3; ++colour) {
    const int place = settings.reverses_channels ? 2 - colour : colour;
    whole.scale.at(colour) = settings.scaling.scale.at(place) * own.scale.at(place);
    whole.offset.at(colour) = settings.scaling.offset.at(place) * own.scale.at(place) + own.offset.at(place);
  }
  return whole;
}

Size MapOf(Size image) { return {image.height / kCenterStride, image.width / kCenterStride}; }

// What is fed for the losses of a batch.
struct Feeds {
  Feeds(Pages& memory, int64_t cells, int64_t classes, int64_t codes) {
    memory = Pages(cells * (classes + 1 + codes));
    heat = memory.span().first(cells * classes);
    shares = memory.span().subspan(cells * classes, cells);
    slopes = memory.span().last(cells * codes);
  }

  std::span<float> heat, shares, slopes;
};

class CenterNet final : public Detector {
 public:
  explicit CenterNet(const CenterNetSettings& settings)
      : Detector(WholeScaling(settings)), settings_(settings) {
    Network& network = building();
    Graph& graph = network.graph;
    Value image = network.image;
    if (HeedsConfig(settings) && settings.reverses_channels != settings.backbone.kind->reads_bgr)
      image = graph.Add(op::Columns{{2, 1, 0}}, {image}, "blue_first");
    const std::vector<Value> maps =
        AddCenterNeck(network,
                      AddBackbone(network, image, settings.backbone, Use::kCenters,
                                  "model/_feature_extractor", "_base_model"),
                      settings.neck);
    std::vector<CenterPredictions> stacks;
    for (const Value map : maps) {
      const auto stack = static_cast<int>(stacks.size());
      const auto [logits, sizes, offsets] =
          stacks.emplace_back(AddCenterHeads(network, map, stack, settings));
      for (const auto& [name, value] :
           {std::pair("features", map), {"centers", logits}, {"sizes", sizes}, {"offsets", offsets}})
        network.landmarks[fmt::format("{}/{}", name, stack)] = value;
    }
    const Value scores = graph.Add(op::Scores{ScoreKind::kSigmoid}, {stacks.back().logits}, "scores");
    detections_ = graph.Add(op::Peaks{settings.peaks},
                            {scores, stacks.back().sizes, stacks.back().offsets, windows()}, "peaks");
    AddLosses(stacks);
  }

  Size WindowUnit(Size) const override { return {kCenterStride, kCenterStride}; }

  int TargetCopies() const override { return 1; }

  Request MakeRequest(Task task, int64_t images, Size size) const override {
    Request request = StartRequest(task, images, size);
    if (task != Task::kTrain) request.results.push_back(detections_);
    if (task == Task::kDetect) return request;
    const int64_t cells = Pixels(MapOf(size));
    request.feeds[heat_] = {images, cells, settings_.heat.classes};
    request.feeds[shares_] = {images, cells, 1};
    request.feeds[slopes_] = {images, cells * CodesPerCell(), 1};
    request.results.push_back(codes_);
    request.losses = {heat_sum_, sloped_sum_};
    return request;
  }

  Outcome Forward(Task task, const Images& images, Executor& executor, ThreadPool& pool,
                  Random) const override {
    Outcome outcome = StartPass(images, executor, pool);
    if (task != Task::kTrain) outcome.detections = FetchDetections(executor, detections_);
    if (task == Task::kDetect) return outcome;

    const Size map = MapOf(images.size);
    const Feeds feeds(outcome.center_targets, images.count() * Pixels(map), settings_.heat.classes,
                      CodesPerCell());
    const std::span<const float> codes = executor.Fetch(codes_);
    std::vector<std::array<double, 2>> box_losses(images.count());
    std::vector<double> weights(images.count());
    pool.ParallelFor(images.count(), [&](int64_t image, int) {
      const auto own = [&](auto all) {
        return all.subspan(image * all.size() / images.count(), all.size() / images.count());
      };
      const std::span<const Object> objects = images.objects[image];
      const auto count = static_cast<float>(
          std::ranges::count_if(objects, [](const Object& one) { return one.weight != 0; }));
      // The original evaluates one photo at a time, and averages the losses.
      weights[image] = task == Task::kTrain ? count : 1;
      const float share =
          1 / (static_cast<float>(stacks_) * (task == Task::kTrain ? 1 : std::max(count, 1.F)));
      WeighCells(settings_.heat, objects, map, own(feeds.heat));
      ShareOutPhoto(images.true_sizes[image], map, share, own(feeds.shares));
      box_losses[image] = BoxLosses(objects, map, share, own(codes), own(feeds.slopes));
    });
    executor.Feed(heat_, feeds.heat);
    executor.Feed(shares_, feeds.shares);
    executor.Feed(slopes_, feeds.slopes);
    outcome.losses = {
        {"Loss/object_center", executor.Fetch(heat_sum_)[0]}, {"Loss/box/scale"}, {"Loss/box/offset"}};
    for (const auto [size, offset] : box_losses) {
      outcome.losses[1].value += size;
      outcome.losses[2].value += offset;
    }
    outcome.weight = std::reduce(weights.begin(), weights.end());
    return outcome;
  }

 private:
  int64_t CodesPerCell() const { return 4 * stacks_; }

  // The box losses concern a few cells, which objects may share. So they are worked out beside the graph,
  // which is given their slopes, and has a sum with the same gradient.
  void AddLosses(const std::vector<CenterPredictions>& stacks) {
    Graph& graph = building().graph;
    stacks_ = std::ssize(stacks);
    std::vector<Value> codes = {network().image};
    for (const CenterPredictions& stack : stacks) codes.insert(codes.end(), {stack.sizes, stack.offsets});
    codes_ = graph.Add(op::JoinRows{1}, codes, "box_codes");
    heat_ = graph.Add(op::Input{settings_.heat.classes}, {}, "heat_weights");
    shares_ = graph.Add(op::Input{1}, {}, "cell_shares");
    slopes_ = graph.Add(op::Input{1}, {}, "box_slopes");
    const std::string tag = "Loss/object_center";
    std::optional<Value> sum;
    for (const CenterPredictions& stack : stacks) {
      const Value logits =
          graph.Add(op::JoinRows{settings_.heat.classes}, {network().image, stack.logits}, tag);
      const Value rows = graph.Add(op::HeatLoss{settings_.gamma}, {logits, heat_}, tag);
      sum = sum ? graph.Add(op::Add{}, {*sum, rows}, tag) : rows;
    }
    heat_sum_ = graph.Add(op::WeightedSum{settings_.heat_weight}, {sum.value(), shares_}, tag);
    sloped_sum_ = graph.Add(op::WeightedSum{}, {codes_, slopes_}, "Loss/box");
  }

  // The padding's cells get no share.
  static void ShareOutPhoto(Size photo, Size map, float share, std::span<float> shares) {
    std::ranges::fill(shares, 0.F);
    for (int64_t y = 0; y < DivideUp(photo.height, kCenterStride); ++y)
      std::fill_n(&shares[y * map.width], DivideUp(photo.width, kCenterStride), share);
  }

  // One image's L1 losses of size and of offset. Its codes are a map of each for each stack.
  std::array<double, 2> BoxLosses(std::span<const Object> objects, Size map, float share,
                                  std::span<const float> codes, std::span<float> slopes) const {
    std::ranges::fill(slopes, 0.F);
    std::array<double, 2> losses = {};
    for (const Object& object : objects) {
      const Center center = CenterOf(object.box, map);
      for (int64_t part = 0; part < 2 * stacks_; ++part) {
        const bool is_size = part % 2 == 0;
        const float weight =
            share * object.weight * (is_size ? settings_.size_weight : settings_.offset_weight);
        for (int axis = 0; axis < 2; ++axis) {
          const int64_t at = 2 * (part * Pixels(map) + int64_t{center.y} * map.width + center.x) + axis;
          const float error = codes[at] - (is_size ? center.size : center.offset).at(axis);
          losses.at(part % 2) += weight * std::abs(error);
          if (error != 0) slopes[at] += error > 0 ? weight : -weight;
        }
      }
    }
    return losses;
  }

  CenterNetSettings settings_;
  int64_t stacks_ = 1;
  Value detections_ = 0, codes_ = 0, heat_ = 0, shares_ = 0, slopes_ = 0, heat_sum_ = 0, sloped_sum_ = 0;
};

}  // namespace

std::unique_ptr<Detector> MakeCenterNet(CenterNetSettings settings, int classes) {
  settings.heat.classes = classes;
  return std::make_unique<CenterNet>(settings);
}

}  // namespace boxwright
