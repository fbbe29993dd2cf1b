#pragma once

#include <optional>
#include <string>

#include "base/stopwatch.h"
#include "engine/evaluator.h"
#include "engine/trainer.h"
#include "formats/events.h"

// What TensorBoard shows, under the original's tags and in its folders.
namespace boxwright {

class TrainingLog {
 public:
  TrainingLog(const std::string& model_dir, int64_t step, bool pictures, const PixelScaling& scaling);

  static std::string Folder(const std::string& model_dir);

  // Writes every hundredth step, as the original does, but also the first, the last, and one each half
  // minute.
  void AddStep(int64_t step, bool is_last, const StepReport& report, const Batch& batch);

 private:
  EventWriter events_;
  bool pictures_;
  PixelScaling scaling_;
  int64_t first_step_;
  int64_t logged_step_;
  Stopwatch since_logged_;
};

class EvaluationLog {
 public:
  EvaluationLog(const std::string& model_dir, const std::string& reader_name);

  static std::string Folder(const std::string& model_dir, const std::string& reader_name);

  void Add(int64_t step, const Evaluation& evaluation);

 private:
  std::string folder_;
  std::optional<EventWriter> events_;  // Not made until there is something to write.
};

}  // namespace boxwright
