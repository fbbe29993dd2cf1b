#include "train/event_log.h"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "engine/pictures.h"
#include "imaging/codec.h"
#include "storage/system/path.h"

namespace boxwright {
namespace {

constexpr int64_t kStepsBetween = 100;
constexpr double kSecondsBetween = 30;
constexpr int kInputPictures = 3;
constexpr int kLargestPictureSide = 400;

}  // namespace

TrainingLog::TrainingLog(const std::string& model_dir, int64_t step, bool pictures,
                         const PixelScaling& scaling)
    : events_(Folder(model_dir)),
      pictures_(pictures),
      scaling_(scaling),
      first_step_(step + 1),
      logged_step_(step) {}

std::string TrainingLog::Folder(const std::string& model_dir) { return JoinPath(model_dir, "train"); }

void TrainingLog::AddStep(int64_t step, bool is_last, const StepReport& report, const Batch& batch) {
  const bool is_round = step % kStepsBetween == 0;
  if (!is_round && !is_last && step != first_step_ && since_logged_.Seconds() < kSecondsBetween) return;
  for (const Loss& loss : report.losses) events_.AddScalar(loss.tag, step, static_cast<float>(loss.value));
  events_.AddScalar("learning_rate", step, report.learning_rate);
  events_.AddScalar("steps_per_sec", step,
                    static_cast<float>(static_cast<double>(step - logged_step_) / since_logged_.Seconds()));
  logged_step_ = step;
  since_logged_ = {};
  if (!pictures_ || (!is_round && step != 1)) return;
  std::vector<Image> inputs;
  for (int i = 0; i < std::min<int64_t>(kInputPictures, std::ssize(batch.samples)); ++i) {
    inputs.push_back(Shrunk(batch.Picture(i, scaling_), kLargestPictureSide));
  }
  const Image row = SideBySide(inputs);
  events_.AddImage("train_input_images", step, row.size, EncodePng(row));
}

EvaluationLog::EvaluationLog(const std::string& model_dir, const std::string& reader_name)
    : folder_(Folder(model_dir, reader_name)) {}

std::string EvaluationLog::Folder(const std::string& model_dir, const std::string& reader_name) {
  return JoinPath(JoinPath(model_dir, "eval"), reader_name);
}

void EvaluationLog::Add(int64_t step, const Evaluation& evaluation) {
  if (!events_) events_.emplace(folder_);
  for (const Metric& metric : evaluation.metrics) {
    events_->AddScalar(metric.tag, step, static_cast<float>(metric.value.value_or(kNoFigure)));
  }
  for (size_t i = 0; i < evaluation.pictures.size(); ++i) {
    const Evaluation::Picture& picture = evaluation.pictures[i];
    events_->AddImage(fmt::format("eval_side_by_side_{}_0", i), step, picture.size, picture.jpeg);
  }
  events_->Flush();
}

}  // namespace boxwright
