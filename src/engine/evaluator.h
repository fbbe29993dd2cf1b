#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "data/input_pipeline.h"
#include "detection/coco_metrics.h"
#include "detection/review.h"
#include "engine/runner.h"
#include "engine/settings.h"

namespace boxwright {

struct Evaluation {
  struct Picture {
    Size size;
    std::string jpeg;
  };

  int64_t photos = 0;
  std::vector<Metric> metrics;  // Those of the metrics_set, then the losses.
  std::vector<CocoClassScores> per_class;
  std::vector<Picture> pictures;  // Detections on the left, ground truth on the right.
  Review review;
  std::vector<Picture> worst_photos;  // Those of the review, with nothing drawn on them.
};

// Scores weights on the photos of one reader.
class Evaluator {
 public:
  // Told how many photos are done. It returns false to give up.
  using Progress = std::function<bool(int64_t done, int64_t total)>;

  // `penalizes`: whether the total loss includes the weights' penalties.
  Evaluator(Runner& runner, const ModelSettings& model, const InputSettings& input, EvalSettings settings,
            LabelMap labels, bool penalizes);

  // What an evaluation gathers as it goes: the outcomes of the detections, and the pictures.
  static int64_t ResultBytes(const EvalSettings& settings, const Graph& graph, const InputSurvey& input,
                             int readers);
  InputPipeline& input() { return input_; }
  // How many photos to run at once, and to decode at once.
  void SetPace(int64_t images, int readers);
  std::optional<Evaluation> Run(std::span<const float> weights, const Progress& progress);
  // How long the pictures of one evaluation take, judged by making the first of each kind.
  double TimePictures() const;
  Findings TakeWarnings() { return input_.TakeWarnings(); }

 private:
  struct Shown {
    Sample sample;
    std::vector<Detection> detections;
  };

  void AddPictures(std::span<const Shown> shown, Evaluation& evaluation) const;
  Evaluation::Picture Draw(const Shown& shown) const;
  Evaluation::Picture PlainPhoto(int64_t position) const;

  Runner& runner_;
  InputPipeline input_;
  EvalSettings settings_;
  LabelMap labels_;
  bool penalizes_;
  int64_t batch_size_ = 1;
  int readers_ = 1;
};

}  // namespace boxwright
