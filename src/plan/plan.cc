#include "plan/plan.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/tally.h"
#include "engine/flat_pieces.h"
#include "engine/freezing.h"
#include "plan/pace.h"
#include "plan/variants.h"
#include "train/agreement.h"
#include "train/machine.h"

namespace boxwright {
namespace plan {
namespace {

// Twice the cores are taken to give 92% of twice the speed.
constexpr double kScaling = 0.88;
// A vCPU shares its core's multipliers with another.
constexpr double kHyperthreadSpeed = 0.55;
// About what loopback gives on one core, and a network of 10 Gbit/s.
constexpr double kSummedBytesPerSecond = 1e9;

Size Times(Size size, double share) {
  return {static_cast<int>(std::lround(size.height * share)),
          static_cast<int>(std::lround(size.width * share))};
}

InputSurvey Times(InputSurvey survey, double share) {
  survey.largest = Times(survey.largest, share);
  survey.envelope = Times(survey.envelope, share);
  return survey;
}

// Each worker sends and receives nearly twice the gradients, whatever their number.
double SummingSeconds(const Rig& rig) {
  int64_t floats = 0;
  for (const Range range : MovingRanges(rig.graph())) floats += range.size();
  return 2 * (1 - 1.0 / rig.workers()) * static_cast<double>(floats * kFloatBytes) / kSummedBytesPerSecond;
}

// Local workers may have more threads between them than there are cores.
double Crowding(int workers_here, int threads) {
  const int cores = UsableCores();
  return static_cast<double>(std::max(workers_here * threads, cores)) / std::max(threads, cores);
}

// The rig is the variant's own.
MemoryPlan Fit(const Variant& variant, Rig& rig, const Preparation& prepared) {
  FreezeVariables(variant.job.train, rig.detector());
  const std::optional<InputSurvey>& scored = prepared.evaluation_survey;
  return PlanTraining(variant.job, rig, Times(prepared.survey, variant.side_share),
                      scored ? std::optional(Times(*scored, variant.side_share)) : std::nullopt,
                      std::nullopt);
}

// Carries the measured paces over to any variant of the job, by the work that its passes count.
class Estimator {
 public:
  // `thread_speed` is that of one of the variants' threads, against one of those that were measured.
  Estimator(const TrainOptions& options, const Preparation& prepared, const StartingPoint& start, Paces paces,
            double thread_speed)
      : options_(options), prepared_(prepared), start_(start), paces_(paces), thread_speed_(thread_speed) {}

  Forecast Of(const Variant& variant) const {
    Rig rig(variant.job.model, start_.dialect(), variant.machine);
    return Of(variant, rig, Fit(variant, rig, prepared_));
  }

  // A GPU's speed cannot be told from the cores', so the time is that of its machine without it.
  Forecast OfCloud(Variant variant) const {
    Forecast forecast = Of(variant);
    if (std::exchange(variant.machine.gpu, std::nullopt)) forecast.time = Of(variant).time;
    return forecast;
  }

  Forecast Of(const Variant& variant, const Rig& rig, const MemoryPlan& memory) const {
    const double speed =
        thread_speed_ * std::pow(static_cast<double>(rig.threads()) / prepared_.rig.threads(), kScaling);
    const auto seconds_per_image = [&](Task task, const PassPlan& pass, const Pace& pace) {
      const Size size =
          variant.job.model.resizer.FixedSize().value_or(Times(pace.typical, variant.side_share));
      const double work = rig.runner().Measure(task, pass.images, size, pass.arena_limit).device.work;
      const double computing = pace.seconds_per_work * work / static_cast<double>(pass.images);
      // While a GPU trains, the input is read.
      return rig.gpu() && task == Task::kTrain ? std::max(pace.input_seconds, computing)
                                               : pace.input_seconds + computing;
    };
    const double update = paces_.training.update_seconds * static_cast<double>(memory.use.optimizer) /
                          static_cast<double>(prepared_.memory.use.optimizer);
    const auto images = static_cast<double>(rig.ShareOf(variant.job.train.batch_size));
    const double step = (images * seconds_per_image(Task::kTrain, memory.pass, paces_.training) + update) *
                        Crowding(variant.machine.workers_here, prepared_.rig.threads());
    const double evaluation = paces_.scoring
                                  ? static_cast<double>(prepared_.evaluation_survey.value().length) *
                                        seconds_per_image(Task::kEvaluate, memory.evaluation, *paces_.scoring)
                                  : 0;
    return {memory, ForecastTime(variant.job, options_, start_.step(), prepared_.survey.records,
                                 step / speed + SummingSeconds(rig), evaluation / speed)};
  }

 private:
  const TrainOptions& options_;
  const Preparation& prepared_;
  const StartingPoint& start_;
  Paces paces_;
  double thread_speed_;
};

// Work says nothing of how fast another precision is, so this one is timed. Where it would be emulated, it
// helps only a job that does not fit as it is.
std::optional<Plan::Alternative> InBfloat16(Variant variant, const TrainOptions& options,
                                            Preparation& prepared, const StartingPoint& start,
                                            const Observer& observer) {
  variant.machine.precision = Precision::kBf16;
  variant.machine = RunChoices(start.record(), start.checkpoint(), variant.machine, options.seed).machine();
  Rig rig(variant.job.model, start.dialect(), variant.machine);
  const MemoryPlan memory = Fit(variant, rig, prepared);
  const PassPlan& before = prepared.memory.pass;
  const bool fits_better =
      std::pair(memory.pass.images, -memory.pass.recomputed) > std::pair(before.images, -before.recomputed);
  if (rig.EmulatesPrecision() && !fits_better) return std::nullopt;
  const std::optional<Paces> paces =
      MeasurePacesBriefly(variant.job, prepared, start, variant.machine, observer);
  if (!paces) return std::nullopt;
  return {{"--precision bf16", Estimator(options, prepared, start, *paces, 1).Of(variant, rig, memory)}};
}

}  // namespace
}  // namespace plan

MachineOptions MachineOfWorker(const CloudWorkers& workers, MachineOptions given) {
  given.threads = given.threads.value_or(std::max(workers.machine.vcpus / workers.per_machine, 1));
  given.memory_bytes =
      given.memory_bytes.value_or(BudgetWithin(workers.machine.memory_bytes)) / workers.per_machine;
  given.workers = workers.count;
  if (const std::optional<CloudGpu>& gpu = workers.gpu) {
    given.gpu = PlannedGpu(gpu->type, gpu->memory_bytes / DivideUp(workers.per_machine, workers.gpus));
    given.gpu->has_bfloat16 = gpu->has_bfloat16;
  }
  return given;
}

std::optional<Plan> MakePlan(const Job& job, const PlanOptions& options, Observer& observer) {
  const std::optional<CloudWorkers>& cloud = options.cloud;
  Plan result = {.batch_size = job.train.batch_size, .cloud = cloud};
  TrainOptions here = options;
  here.machine.workers = result.workers = cloud ? cloud->count : options.workers.count.value_or(1);
  if (!cloud) here.machine.workers_here = result.workers;
  RequireShares(job, result.workers);
  plan::Variant base = {"", job, cloud ? MachineOfWorker(*cloud, options.machine) : here.machine};
  if (cloud) {
    here.machine.threads.reset();
    here.machine.memory_bytes.reset();
  }
  const StartingPoint start(job, options.model_dir, observer);
  Preparation prepared(job, here, start, observer);
  base.machine.precision = result.precision = prepared.rig.precision();
  const std::optional<plan::Paces> paces =
      options.is_brief ? plan::MeasurePacesBriefly(job, prepared, start, prepared.choices.machine(), observer)
                       : plan::MeasurePaces(job, prepared, start, options.since_start, observer);
  if (!paces) return std::nullopt;

  const plan::Estimator estimator(options, prepared, start, *paces,
                                  cloud && !HasHyperthreads() ? plan::kHyperthreadSpeed : 1);
  result.forecast = cloud ? estimator.OfCloud(base) : estimator.Of(base, prepared.rig, prepared.memory);
  result.records = prepared.survey.records;
  result.threads = base.machine.ThreadCount();
  if (options.is_brief || (cloud && cloud->gpu)) return result;
  base.machine.memory_bytes = result.forecast.memory.budget * base.machine.workers_here;
  // One that the network or the memory refuses is no help.
  for (const plan::Variant& variant :
       VariantsOf(base, prepared.rig.detector().network(), result.forecast.memory))
    Tally().Attempt([&] { result.alternatives.push_back({variant.change, estimator.Of(variant)}); });
  // What a cloud machine would make of bf16 cannot be told from this one.
  if (result.precision == Precision::kF32 && !cloud) {
    Tally().Attempt([&] {
      if (auto narrow = plan::InBfloat16(base, options, prepared, start, observer))
        result.alternatives.push_back(*std::move(narrow));
    });
  }
  if (observer.ShouldStop()) return std::nullopt;
  std::ranges::stable_sort(result.alternatives, {}, [](const Plan::Alternative& one) {
    return one.forecast.time.total.value_or(one.forecast.time.step);
  });
  return result;
}

}  // namespace boxwright
