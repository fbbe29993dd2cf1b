#pragma once

#include <functional>
#include <optional>
#include <string>

#include "base/observer.h"
#include "base/stopwatch.h"
#include "config/job.h"
#include "engine/evaluator.h"
#include "report/history.h"
#include "report/report.h"
#include "train/memory_plan.h"

namespace boxwright {

// Shares a run's time out among its activities.
class TimeSheet {
 public:
  // While it lasts, time goes to its activity, and not to that of a scope around it.
  class Scope {
   public:
    Scope(TimeSheet& sheet, report::Activity activity) : sheet_(sheet), outer_(sheet.Switch(activity)) {}
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() { sheet_.Switch(outer_); }

   private:
    TimeSheet& sheet_;
    report::Activity outer_;
  };

  explicit TimeSheet(const Stopwatch& since_start) : since_switch_(since_start) {}

  // What each activity has taken since the last call.
  std::array<double, report::kActivities> TakeSeconds();

 private:
  // Returns the activity before.
  report::Activity Switch(report::Activity activity);

  Stopwatch since_switch_;
  report::Activity activity_ = report::Activity::kOther;
  std::array<double, report::kActivities> seconds_ = {};
};

// Keeps a model folder's report.html up to date. Nothing here throws: the first failure is a warning.
class Reporter {
 public:
  // `training_dir` has the checkpoints and the events of training. It is `model_dir`, but for an `eval` that
  // watches another folder.
  Reporter(const Job& job, std::string model_dir, std::string training_dir, Observer& observer);

  // For `train`. The account of an earlier start goes on, unless this one is at step 0. `times` must outlive
  // the reporter.
  void StartTraining(int64_t step, bool is_done, const MemoryPlan& memory, TimeSheet& times);
  // The page is about this evaluation until another is given, in this process or a later one.
  // `checkpoint` is empty if the weights were not saved.
  void Feature(const Evaluation& evaluation, int64_t step, const std::string& checkpoint);
  // Writes the page.
  void Update();
  // The same for `train`, which has come to this step.
  void Update(int64_t step, int64_t last_step);
  // Tells the user where the page is, if it has been written.
  void NamePage() const;

 private:
  void Attempt(const std::function<void()>& work);

  const Job& job_;
  std::string model_dir_;
  std::string training_dir_;
  Observer& observer_;
  report::HistoryReader history_;
  std::optional<report::Scores> featured_;  // Until the next update.
  std::optional<report::Costs> costs_;      // In training alone, like the next.
  TimeSheet* times_ = nullptr;
  std::string page_;
  bool has_warned_ = false;
};

}  // namespace boxwright
