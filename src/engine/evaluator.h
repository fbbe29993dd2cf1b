#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "data/input_pipeline.h"
#include "detection/coco_metrics.h"
#include "engine/runner.h"
#include "engine/settings.h"

namespace boxwright {

struct Evaluation {
  int64_t photos = 0;
  std::vector<Metric> metrics;  // Those of the metrics_set, then the losses.
  std::vector<CocoClassScores> per_class;
  std::vector<Image> pictures;  // Detections on the left, ground truth on the right.
};

// Scores weights on the photos of one reader.
class Evaluator {
 public:
  // Told how many photos are done. It returns false to give up.
  using Progress = std::function<bool(int64_t done, int64_t total)>;

  // `penalizes`: whether the total loss includes the weights' penalties.
  Evaluator(Runner& runner, const ModelSettings& model, const InputSettings& input, EvalSettings settings,
            LabelMap labels, bool penalizes);

  int64_t DecodingBytes() const { return input_.DecodingBytes(runner_.pool()); }
  // Chooses how many photos to run at once. Throws out-of-memory if one does not fit.
  void FitTo(int64_t bytes);
  std::optional<Evaluation> Run(std::span<const float> weights, const Progress& progress);
  Findings TakeWarnings() { return input_.TakeWarnings(); }

 private:
  Image Picture(int64_t position, std::span<const Detection> detections, std::span<const Object> truth) const;

  Runner& runner_;
  Resizer resizer_;
  InputPipeline input_;
  EvalSettings settings_;
  LabelMap labels_;
  bool penalizes_;
  int64_t batch_size_ = 1;
};

// For evaluation and detection. Photos of their own sizes go singly, since padding would change the results.
int64_t InferenceBatchSize(const Runner& runner, Task task, const Resizer& resizer, int64_t bytes);

// The error for a pass over a single image that does not fit in `bytes`.
Error TooLargeForMemory(const Runner& runner, Task task, Size size, int64_t bytes);

}  // namespace boxwright
