#include "config/read_run.h"

#include <algorithm>
#include <array>
#include <regex>

#include "config/inert_settings.h"
#include "config/read_optimizer.h"
#include "config/text/places.h"

namespace boxwright::config {
namespace {

// std::regex compiles by recursion.
constexpr size_t kMaxPatternLength = 500;

std::vector<NamePattern> ReadPatterns(const Section& train_config, std::string_view name) {
  std::vector<NamePattern> patterns;
  for (const std::string& text : train_config.Texts(name)) {
    const std::string item = ItemPath(name, static_cast<int>(patterns.size()));
    patterns.push_back({text, train_config.Where(item)});
    if (text.size() > kMaxPatternLength) {
      train_config.Reject(item, "is longer than " + std::to_string(kMaxPatternLength) + " characters",
                          "Split it into several patterns.");
      continue;
    }
    try {
      [[maybe_unused]] const std::regex compiled(text);
    } catch (const std::regex_error& error) {
      train_config.Reject(item, std::string("is not a regular expression: ") + error.what(),
                          "Correct it. To match any text, write .* rather than *.");
    }
  }
  return patterns;
}

StartingWeights::Scope ReadScope(const Section& train_config) {
  using enum StartingWeights::Scope;
  if (train_config.Text("fine_tune_checkpoint_type").empty()) {
    return train_config.Bool("from_detection_checkpoint") ? kDetection : kClassification;
  }
  // CenterNet's earlier name for it.
  if (train_config.Text("fine_tune_checkpoint_type") == "fine_tune") return kDetection;
  constexpr std::array kScopes = {kClassification, kDetection, kFull};
  return kScopes.at(
      train_config.Option("fine_tune_checkpoint_type", {"classification", "detection", "full"}));
}

std::optional<StartingWeights> ReadStartingWeights(const Section& train_config, const FileFinder& finder) {
  constexpr std::string_view kField = "fine_tune_checkpoint";
  const std::string path = train_config.Text(kField);
  if (path.empty()) return std::nullopt;
  return StartingWeights{finder.Find(train_config, kField, path, PathKind::kCheckpoint).value_or(path),
                         train_config.Where(kField), ReadScope(train_config)};
}

std::vector<EvalSettings::Metric> ReadMetrics(const Section& eval_config) {
  using enum EvalSettings::Metric;
  constexpr std::array kMetrics = {kCoco, kPascal, kWeightedPascal, kOpenImagesV2, kOpenImagesChallenge};
  const std::vector<std::string> built = {"coco_detection_metrics", "pascal_voc_detection_metrics",
                                          "weighted_pascal_voc_detection_metrics", "oid_V2_detection_metrics",
                                          "oid_challenge_detection_metrics"};
  std::vector<std::string> names = eval_config.Texts("metrics_set");
  // Its name in early releases, which a zoo config still has.
  std::ranges::replace(names, "open_images_metrics", "oid_V2_detection_metrics");
  std::vector<EvalSettings::Metric> metrics;
  for (int i = 0; i < names.size(); ++i) {
    const auto found = std::ranges::find(built, names[i]);
    if (std::ranges::any_of(std::array{"mask", "segmentation", "keypoint"},
                            [&](const char* task) { return names[i].contains(task); })) {
      eval_config.Refuse(ItemPath("metrics_set", i), names[i], kBoxesAlone);
    } else if (found == built.end()) {
      eval_config.RefuseName(ItemPath("metrics_set", i), names[i], built, {"recall", "lvis"});
    } else if (const auto metric = kMetrics.at(found - built.begin());
               std::ranges::count(metrics, metric) == 0) {
      metrics.push_back(metric);
    }
  }
  return metrics.empty() ? std::vector{kCoco} : metrics;
}

}  // namespace

TrainSettings ReadTrainOutline(const Section& train_config) {
  TrainSettings settings;
  settings.batch_size = train_config.Int("batch_size", {1, 1 << 16});
  settings.steps = train_config.Count("num_steps");
  settings.add_regularization_loss = train_config.Bool("add_regularization_loss");
  settings.optimizer.moving_average_decay = ReadMovingAverageDecay(train_config.Child("optimizer"));
  return settings;
}

TrainSettings ReadTrain(const Section& train_config, const FileFinder& finder) {
  TrainSettings settings = ReadTrainOutline(train_config);
  settings.optimizer = ReadOptimizer(train_config.Child("optimizer"), settings.steps);
  // ReadLabelsPerBox judges it, but only if there is a model; it is built all the same.
  train_config.Bool("merge_multiple_label_boxes");
  settings.clip_norm = train_config.Float("gradient_clipping_by_norm", kNotNegative);
  settings.starting_weights = ReadStartingWeights(train_config, finder);
  settings.freeze_variables = ReadPatterns(train_config, "freeze_variables");
  settings.update_trainable_variables = ReadPatterns(train_config, "update_trainable_variables");
  return settings;
}

EvalSettings ReadEval(const Section& eval_config, const TrainSettings& train) {
  constexpr Bounds kCount = {0, kAnyInt.high};
  EvalSettings settings;
  settings.metrics = ReadMetrics(eval_config);
  if (std::ranges::contains(settings.metrics, EvalSettings::Metric::kOpenImagesChallenge))
    settings.verified_by_default = eval_config.Bool("image_classes_field_map_empty_to_ones");
  settings.use_moving_averages = eval_config.Bool("use_moving_averages");
  if (settings.use_moving_averages && !train.optimizer.moving_average_decay) {
    eval_config.Reject("use_moving_averages", "is true, but training keeps no moving averages",
                       "Set it to false, or set use_moving_average: true in the optimizer.");
  }
  settings.interval_seconds = eval_config.Int("eval_interval_secs", kCount);
  settings.num_visualizations = eval_config.Int("num_visualizations", kCount);
  settings.min_score_to_draw = eval_config.Float("min_score_threshold", kAnyNumber);
  settings.max_boxes_to_draw = eval_config.Int("max_num_boxes_to_visualize", kCount);
  return settings;
}

}  // namespace boxwright::config
