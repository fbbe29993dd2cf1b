#include "models/stage.h"

#include <algorithm>
#include <functional>
#include <utility>

namespace boxwright {

StageTargets::StageTargets(int64_t image_count, int64_t rows_per_image)
    : images(image_count), rows(rows_per_image), match(images * rows, kIgnoredMatch), boxes(images * rows * 4) {
  for (auto* array : {&box_weights, &labels, &class_weights, &box_shares, &class_shares}) array->resize(images * rows);
}

Targets StageTargets::Of(int64_t image) {
  return {Of(boxes, image), Of(box_weights, image), Of(labels, image), Of(class_weights, image)};
}

void StageTargets::Assign(int64_t image, std::span<const int> row_match, const TargetSettings& settings,
                          std::span<const Object> objects, std::span<const Box> row_boxes) {
  std::ranges::copy(row_match, Of(match, image).begin());
  AssignTargets(settings, objects, row_boxes, row_match, Of(image));
  std::ranges::copy(Of(box_weights, image), Of(box_shares, image).begin());
  std::ranges::copy(Of(class_weights, image), Of(class_shares, image).begin());
}

void StageTargets::Keep(int64_t image, std::span<const int> kept_rows) {
  for (const std::span<float> shares : {Of(box_shares, image), Of(class_shares, image)}) {
    const std::vector<float> all(shares.begin(), shares.end());
    std::ranges::fill(shares, 0.F);
    for (const int row : kept_rows) shares[row] = all[row];
  }
}

void StageTargets::Scale(int64_t image, float factor) {
  for (const std::span<float> shares : {Of(box_shares, image), Of(class_shares, image)}) {
    for (float& share : shares) share *= factor;
  }
}

StageLosses::StageLosses(Graph& graph, const Predictions& predictions, Settings settings)
    : settings_(std::move(settings)),
      boxes_(graph.Add(op::Input{4}, {}, "target_boxes")),
      labels_(graph.Add(op::Input{1}, {}, "target_labels")),
      box_shares_(graph.Add(op::Input{1}, {}, "box_shares")),
      class_shares_(graph.Add(op::Input{1}, {}, "class_shares")),
      box_rows_(graph.Add(op::BoxLoss{settings_.huber_delta}, {predictions.codes, boxes_, labels_}, settings_.box_tag)),
      class_rows_(graph.Add(op::ClassLoss{settings_.class_loss}, {predictions.logits, labels_}, settings_.class_tag)),
      box_sum_(graph.Add(op::WeightedSum{settings_.box_weight}, {box_rows_, box_shares_}, settings_.box_tag)),
      class_sum_(graph.Add(op::WeightedSum{settings_.class_weight}, {class_rows_, class_shares_}, settings_.class_tag)) {}

void StageLosses::AddTo(Request& request, int64_t images, int64_t rows, bool mines) const {
  request.feeds[boxes_] = {images, rows, 4};
  for (const Value value : {labels_, box_shares_, class_shares_}) request.feeds[value] = {images, rows, 1};
  if (mines) request.results.insert(request.results.end(), {box_rows_, class_rows_});
  request.losses.insert(request.losses.end(), {box_sum_, class_sum_});
}

void StageLosses::Feed(Executor& executor, const StageTargets& targets) const {
  executor.Feed(boxes_, targets.boxes);
  executor.Feed(labels_, targets.labels);
  executor.Feed(box_shares_, targets.box_shares);
  executor.Feed(class_shares_, targets.class_shares);
}

void StageLosses::Mine(Executor& executor, const HardExampleSettings& settings, std::span<const Box> boxes,
                       StageTargets& targets) const {
  const auto weighted = [&](Value losses, std::vector<float> shares) {
    std::ranges::transform(shares, executor.Fetch(losses), shares.begin(), std::multiplies());
    return shares;
  };
  std::vector<float> box_losses = weighted(box_rows_, targets.box_shares);
  std::vector<float> class_losses = weighted(class_rows_, targets.class_shares);
  for (int64_t image = 0; image < targets.images; ++image) {
    targets.Keep(image, MineHardExamples(settings, targets.Of(box_losses, image), targets.Of(class_losses, image),
                                         boxes.subspan(image * targets.rows, targets.rows),
                                         targets.Of(targets.match, image)));
  }
}

void StageLosses::Fetch(Executor& executor, std::vector<Loss>& losses) const {
  losses.push_back({settings_.box_tag, executor.Fetch(box_sum_)[0]});
  losses.push_back({settings_.class_tag, executor.Fetch(class_sum_)[0]});
}

}  // namespace boxwright
