#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/pages.h"
#include "base/thread_pool.h"
#include "detection/hard_example_miner.h"
#include "detection/targets.h"
#include "graph/executor.h"
#include "models/detectors/heads.h"

namespace boxwright {

// What the rows (anchors or proposals) of a batch should predict, image after image. Its memory is first
// touched by Assign, which threads may call for different images at once.
struct StageTargets {
  StageTargets(int64_t image_count, int64_t rows_per_image, int labels_per_box = 1);

  auto Of(auto& array, int64_t image) const {
    const size_t size = array.size() / images;
    return std::span(array).subspan(image * size, size);
  }
  Targets Of(int64_t image);

  // Fills one image's targets from the result of Match. Each row's loss then counts by its weight.
  void Assign(int64_t image, std::span<const int> row_match, const TargetSettings& settings,
              std::span<const Object> objects, std::span<const Box> row_boxes);
  // After Assign, gives each row the classes of all objects that have its object's box, which is relative.
  void MergeLabels(int64_t image, std::span<const Object> objects);
  // After those two, for logits whose first column is class 1.
  void DropBackgroundColumn(int64_t image);
  // Makes the losses of one image count at these rows alone.
  void Keep(int64_t image, std::span<const int> kept_rows);
  void Scale(int64_t image, float factor);

  int64_t images;
  int64_t rows;
  Pages memory;
  std::span<int> match;
  std::span<float> boxes, box_weights, labels, class_weights;
  // With several labels a box: each row's second, third..., then an array that stays all kNoClassLabel.
  std::vector<std::span<float>> more_labels;
  std::span<float> box_shares, class_shares;  // What each row's losses are multiplied by.
};

struct Loss {
  std::string tag;  // As the original names it in TensorBoard.
  double value = 0;
};

// The box loss and the class loss of one head.
class StageLosses {
 public:
  struct Settings {
    std::string box_tag;
    std::string class_tag;
    float huber_delta = 1;
    ClassLossKind class_loss;
    float box_weight = 1;
    float class_weight = 1;
    int labels_per_box = 1;
  };

  StageLosses() = default;
  StageLosses(Graph& graph, const Predictions& predictions, Settings settings);

  int labels_per_box() const { return settings_.labels_per_box; }
  void AddTo(Request& request, int64_t images, int64_t rows, bool mines) const;
  // The targets must outlive the pass. Their shares are not read before Fetch.
  void Feed(Executor& executor, const StageTargets& targets) const;
  // Keeps the hardest rows of each image. `boxes` has one for each row of the batch.
  void Mine(Executor& executor, const HardExampleSettings& settings, std::span<const Box> boxes,
            StageTargets& targets, ThreadPool& pool) const;
  void Fetch(Executor& executor, std::vector<Loss>& losses) const;

 private:
  Value AddClassRows(Graph& graph, Value logits);

  Settings settings_;
  std::vector<Value> more_labels_;
  Value boxes_ = 0, labels_ = 0, box_shares_ = 0, class_shares_ = 0;
  Value box_rows_ = 0, class_rows_ = 0, box_sum_ = 0, class_sum_ = 0;
};

}  // namespace boxwright
