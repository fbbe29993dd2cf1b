#include "models/detectors/stage.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <set>
#include <utility>

#include "base/error.h"

namespace boxwright {
namespace {

// The original takes boxes for the same if they fall on the same points of this grid.
std::array<int, 4> OnGrid(const Box& box) {
  const auto point = [](float side) { return static_cast<int>(std::clamp(side, 0.F, 1.F) * 9999); };
  return {point(box.ymin), point(box.xmin), point(box.ymax), point(box.xmax)};
}

}  // namespace

StageTargets::StageTargets(int64_t image_count, int64_t rows_per_image, int labels_per_box)
    : images(image_count), rows(rows_per_image), more_labels(labels_per_box > 1 ? labels_per_box : 0) {
  std::vector columns = {&box_weights, &labels, &class_weights, &box_shares, &class_shares};
  for (std::span<float>& array : more_labels) columns.push_back(&array);
  const int64_t count = images * rows;
  memory = Pages((1 + 4 + std::ssize(columns)) * count);
  static_assert(sizeof(int) == sizeof(float));
  match = {reinterpret_cast<int*>(memory.span().data()), static_cast<size_t>(count)};
  boxes = memory.span().subspan(count, 4 * count);
  for (int64_t column = 1 + 4; std::span<float>* array : columns)
    *array = memory.span().subspan(column++ * count, count);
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
  for (const std::span<float> array : more_labels) std::ranges::fill(Of(array, image), kNoClassLabel);
}

void StageTargets::MergeLabels(int64_t image, std::span<const Object> objects) {
  if (more_labels.empty()) return;
  std::map<std::array<int, 4>, std::set<int>> classes_of;
  for (const Object& object : objects) {
    if (object.class_id > 0) classes_of[OnGrid(object.box)].insert(object.class_id);
  }
  for (int64_t row = image * rows; row < (image + 1) * rows; ++row) {
    if (match[row] < 0) continue;
    const std::set<int>& classes = classes_of[OnGrid(objects[match[row]].box)];
    if (classes.size() > more_labels.size()) {
      throw Error(
          "too-many-labels", "merge_multiple_label_boxes",
          fmt::format("a box has {} classes, and the limit is {}", classes.size(), more_labels.size()),
          "Leave the least useful ones out of the records.");
    }
    // The lowest comes first, since it picks the box code.
    for (int rank = 0; const int id : classes) {
      (rank == 0 ? labels : more_labels[rank - 1])[row] = static_cast<float>(id);
      ++rank;
    }
  }
}

void StageTargets::DropBackgroundColumn(int64_t image) {
  const auto drop = [&](std::span<float> array) {
    for (float& label : Of(array, image)) label = std::max(label - 1, kNoClassLabel);
  };
  drop(labels);
  std::ranges::for_each(more_labels, drop);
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
      box_rows_(graph.Add(op::BoxLoss{settings_.huber_delta}, {predictions.codes, boxes_, labels_},
                          settings_.box_tag)),
      class_rows_(AddClassRows(graph, predictions.logits)),
      box_sum_(graph.Add(op::WeightedSum{settings_.box_weight}, {box_rows_, box_shares_}, settings_.box_tag)),
      class_sum_(graph.Add(op::WeightedSum{settings_.class_weight}, {class_rows_, class_shares_},
                           settings_.class_tag)) {}

// A sigmoid loss is a sum over classes, so a further label adds what it changes in a row without any.
Value StageLosses::AddClassRows(Graph& graph, Value logits) {
  const auto loss = [&](Value labels) {
    return graph.Add(op::ClassLoss{settings_.class_loss}, {logits, labels}, settings_.class_tag);
  };
  Value sum = loss(labels_);
  const int further = settings_.labels_per_box - 1;
  for (int i = 0; further > 0 && i <= further; ++i) {
    more_labels_.push_back(graph.Add(op::Input{1}, {}, "more_target_labels"));
    const float scale = i < further ? 1 : -static_cast<float>(further);
    sum = graph.Add(op::Add{scale}, {sum, loss(more_labels_.back())}, settings_.class_tag);
  }
  return sum;
}

void StageLosses::AddTo(Request& request, int64_t images, int64_t rows, bool mines) const {
  request.feeds[boxes_] = {images, rows, 4};
  for (const Value value : {labels_, box_shares_, class_shares_}) request.feeds[value] = {images, rows, 1};
  for (const Value value : more_labels_) request.feeds[value] = {images, rows, 1};
  if (mines) request.results.insert(request.results.end(), {box_rows_, class_rows_});
  request.losses.insert(request.losses.end(), {box_sum_, class_sum_});
}

void StageLosses::Feed(Executor& executor, const StageTargets& targets) const {
  executor.Feed(boxes_, targets.boxes);
  executor.Feed(labels_, targets.labels);
  for (size_t i = 0; i < more_labels_.size(); ++i) executor.Feed(more_labels_[i], targets.more_labels[i]);
  executor.Feed(box_shares_, targets.box_shares);
  executor.Feed(class_shares_, targets.class_shares);
}

void StageLosses::Mine(Executor& executor, const HardExampleSettings& settings, std::span<const Box> boxes,
                       StageTargets& targets, ThreadPool& pool) const {
  const std::span<const float> box_losses = executor.Fetch(box_rows_);
  const std::span<const float> class_losses = executor.Fetch(class_rows_);
  pool.ParallelFor(targets.images, [&](int64_t image, int) {
    const auto weighted = [&](std::span<const float> losses, std::span<const float> shares) {
      std::vector<float> products(targets.rows);
      std::ranges::transform(targets.Of(shares, image), targets.Of(losses, image), products.begin(),
                             std::multiplies());
      return products;
    };
    targets.Keep(image, MineHardExamples(settings, weighted(box_losses, targets.box_shares),
                                         weighted(class_losses, targets.class_shares),
                                         targets.Of(boxes, image), targets.Of(targets.match, image)));
  });
}

void StageLosses::Fetch(Executor& executor, std::vector<Loss>& losses) const {
  losses.push_back({settings_.box_tag, executor.Fetch(box_sum_)[0]});
  losses.push_back({settings_.class_tag, executor.Fetch(class_sum_)[0]});
}

}  // namespace boxwright
