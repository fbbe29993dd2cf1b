#include "train/reporter.h"

#include <absl/strings/escaping.h>
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "report/folder.h"
#include "storage/files.h"
#include "train/event_log.h"
#include "train/machine.h"

namespace boxwright {
namespace {

std::vector<report::Costs::Part> Parts(const MemoryUse& use) {
  return {{"Program", use.program},
          {"Weights", use.weights},
          {"Gradients and optimiser", use.optimizer},
          {"Activations", use.activations},
          {"Photos being read", use.input},
          {"Scoring, in place of the last two", use.evaluation},
          {"On the GPU, besides", use.gpu}};
}

}  // namespace

report::Activity TimeSheet::Switch(report::Activity activity) {
  seconds_[static_cast<int>(activity_)] += std::exchange(since_switch_, {}).Seconds();
  return std::exchange(activity_, activity);
}

std::array<double, report::kActivities> TimeSheet::TakeSeconds() {
  Switch(activity_);
  return std::exchange(seconds_, {});
}

Reporter::Reporter(const Job& job, std::string model_dir, std::string training_dir, Observer& observer)
    : job_(job),
      model_dir_(std::move(model_dir)),
      training_dir_(std::move(training_dir)),
      observer_(observer),
      history_(TrainingLog::Folder(training_dir_), EvaluationLog::Folder(model_dir_, job.eval.name)) {}

void Reporter::StartTraining(int64_t step, bool is_done, const MemoryPlan& memory, TimeSheet& times) {
  times_ = &times;
  costs_ = {.step = step,
            .untimed_steps = step,
            .memory = Parts(memory.use),
            .forecast_bytes = memory.use.peak(),
            .allowed_bytes = memory.budget};
  Attempt([&] {
    if (step == 0) return report::RemoveKept(model_dir_);
    const std::optional<report::Costs> earlier = report::KeptCosts(model_dir_);
    if (!earlier) return;
    // A run that was killed may have saved steps that it never accounted for.
    costs_->untimed_steps = std::clamp<int64_t>(earlier->untimed_steps + step - earlier->step, 0, step);
    costs_->seconds = earlier->seconds;
    // Without a step, this start's memory would say nothing about training.
    if (is_done) costs_ = earlier;
  });
}

void Reporter::Feature(const Evaluation& evaluation, int64_t step, const std::string& checkpoint) {
  Attempt([&] {
    report::Scores scores = {.step = step,
                             .checkpoint = checkpoint,
                             .photos = evaluation.photos,
                             .metrics = evaluation.metrics,
                             .per_class = evaluation.per_class,
                             .review = evaluation.review};
    for (const auto& [id, counts] : scores.review.classes) scores.names[id] = job_.labels.NameOf(id);
    for (const Evaluation::Picture& photo : evaluation.worst_photos)
      scores.pictures.push_back({photo.size, absl::Base64Escape(photo.jpeg)});
    featured_ = std::move(scores);
    report::Keep(*featured_, model_dir_);
  });
}

void Reporter::Update() {
  Attempt([&] {
    if (costs_) {
      costs_->peak_bytes = std::max(costs_->peak_bytes, PeakResidentBytes());
      std::ranges::transform(costs_->seconds, times_->TakeSeconds(), costs_->seconds.begin(), std::plus());
      report::Keep(*costs_, model_dir_);
    }
    page_ = report::WritePage(
        {.model_dir = RealPath(training_dir_),
         .history = history_.Read(),
         .scores = featured_ ? std::exchange(featured_, {}) : report::KeptScores(model_dir_),
         .costs = costs_ ? costs_ : report::KeptCosts(training_dir_)},
        model_dir_);
  });
}

void Reporter::Update(int64_t step, int64_t last_step) {
  costs_.value().step = step;
  costs_.value().last_step = last_step;
  Update();
}

void Reporter::NamePage() const {
  if (page_.empty()) return;
  observer_.Say(IsCloudPath(page_) ? fmt::format("Report: copy {} here, and open it in a browser.", page_)
                                   : fmt::format("Report: open {} in a browser.", page_));
}

void Reporter::Attempt(const std::function<void()>& work) {
  Finding finding;
  try {
    return work();
  } catch (const Error& error) {
    finding = error.findings().front();
  } catch (const std::exception& error) {
    finding = {.where = model_dir_, .message = error.what(), .fix = "Run `boxwright eval` to make it anew."};
  }
  page_.clear();
  if (std::exchange(has_warned_, true)) return;
  observer_.Report({{Severity::kWarning, "report-not-written", finding.where,
                     "the report could not be brought up to date: " + finding.message, finding.fix}});
}

}  // namespace boxwright
