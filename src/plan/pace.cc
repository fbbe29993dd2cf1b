#include "plan/pace.h"

#include <algorithm>
#include <cmath>

#include "base/stopwatch.h"
#include "engine/freezing.h"
#include "engine/trainer.h"
#include "train/step_times.h"

namespace boxwright::plan {
namespace {

// The seconds that may be spent.
struct Allowance {
  double training = 0;
  double scoring = 0;
  double deadline = 0;  // From the program's start, for a large model takes long to set up.
};
constexpr Allowance kForOneStage = {4.5, 1, 6.5};
constexpr Allowance kForFasterRcnn = {15, 5, 22};
constexpr double kForInput = 0.4;
constexpr int kMostReads = 24;
constexpr int kImagesReadPerThread = 8;

// A first trial, of about a tenth of a second on one core, tells how large a second can be.
constexpr double kFirstWork = 3e9;
// The first pass meets fresh memory, and does not count.
constexpr double kPassesWanted = 3.4;
constexpr int kMostPasses = 60;

// Reads batches for a moment, and keeps the last.
Pace MeasureInput(InputPipeline& input, int64_t images, bool is_fixed, ThreadPool& pool, Batch& batch) {
  const int64_t length = input.length().value_or(INT64_MAX);
  // How much is padded depends on the batch's size.
  const auto count = static_cast<int>(
      std::min({images, length, is_fixed ? int64_t{kImagesReadPerThread} * pool.size() : images}));
  input.Read(0, count, pool, batch);
  const Stopwatch stopwatch;
  double pixels = 0;
  int reads = 0;
  for (; reads < kMostReads && (reads == 0 || stopwatch.Seconds() < kForInput); ++reads) {
    input.Read(std::min<int64_t>(int64_t{reads + 1} * count, length - count), count, pool, batch);
    pixels += static_cast<double>(Pixels(batch.size));
  }
  const double share = std::sqrt(pixels / reads / static_cast<double>(Pixels(batch.size)));
  return {.typical = {static_cast<int>(std::lround(batch.size.height * share)),
                      static_cast<int>(std::lround(batch.size.width * share))},
          .input_seconds = stopwatch.Seconds() / reads / count};
}

// Other numbers and sizes of images take much the same time whatever they show.
Batch Repeated(const Batch& real, int64_t images, Size size) {
  Batch batch;
  batch.Reset(static_cast<int>(images), size);
  for (int64_t done = 0; done < batch.pixels.size(); done += real.pixels.size())
    std::copy_n(real.pixels.data(), std::min(real.pixels.size(), batch.pixels.size() - done),
                batch.pixels.data() + done);
  for (int64_t image = 0; image < images; ++image) {
    batch.samples[image].true_size = size;
    batch.samples[image].objects = real.samples[image % std::ssize(real.samples)].objects;
  }
  return batch;
}

ModelSettings WithFewerProposals(ModelSettings model, double share) {
  if (auto* settings = std::get_if<FasterRcnnSettings>(&model.detector)) {
    for (int* count : {&settings->proposals.max_proposals, &settings->classifier.sampler.count})
      *count = static_cast<int>(std::ceil(*count * share));
  }
  return model;
}

class Meter {
 public:
  Meter(const Job& job, Preparation& prepared, const StartingPoint& start, const MachineOptions& machine,
        const Observer& observer)
      : job_(job),
        prepared_(prepared),
        machine_{.threads = prepared.rig.threads(),
                 .instruction_set = machine.instruction_set,
                 .precision = machine.precision,
                 .gpu = machine.gpu},
        dialect_(start.dialect()),
        observer_(observer),
        state_(prepared.rig.graph(), job.train.optimizer) {
    start.Fill(prepared.rig.detector().network(), Random(0), prepared.rig.pool(), state_);
  }

  Pace Measure(Task task, InputPipeline& input, const PassPlan& pass, double seconds) {
    Batch real;
    const bool is_fixed = job_.model.resizer.FixedSize().has_value();
    Pace pace = MeasureInput(input, pass.images * (is_fixed ? pass.parts_read : 1), is_fixed,
                             prepared_.rig.pool(), real);
    if (real.samples.empty()) return pace;
    Try(task, pass, real, kFirstWork, 0, pace);
    Try(task, pass, real, (seconds / kPassesWanted - pace.update_seconds) / pace.seconds_per_work, seconds,
        pace);
    return pace;
  }

 private:
  // Times passes of about this much work: the job's own, else fewer images, else one smaller image.
  void Try(Task task, const PassPlan& pass, const Batch& real, double work, double seconds, Pace& pace) {
    const double whole =
        prepared_.rig.runner().Measure(task, pass.images, pace.typical, pass.arena_limit).device.work;
    const double images =
        std::min(std::max(work, kFirstWork) / whole, 1.0) * static_cast<double>(pass.images);
    const double share = std::min(images, 1.0);
    const Batch batch =
        Repeated(real, std::max<int64_t>(static_cast<int64_t>(images), 1),
                 share < 1 ? Scaled(pace.typical, std::sqrt(share), SideMultiple(job_.model)) : pace.typical);
    Rig rig(WithFewerProposals(job_.model, share), dialect_, machine_, prepared_.choices.record().pieces);
    FreezeVariables(job_.train, rig.detector());
    rig.runner().LimitArena(pass.arena_limit);
    const double seconds_of_pass = TimePasses(task, rig, batch, seconds, pace);
    pace.seconds_per_work =
        seconds_of_pass /
        rig.runner().Measure(task, std::ssize(batch.samples), batch.size, pass.arena_limit).device.work;
  }

  double TimePasses(Task task, Rig& rig, const Batch& batch, double seconds, Pace& pace) {
    Trainer trainer(rig.runner(), job_.train, state_);
    StepTimes passes;
    StepTimes updates;
    const Stopwatch all;
    for (int done = 0;
         done < 2 || (done < kMostPasses && all.Seconds() + passes.Median() + updates.Median() < seconds);
         ++done) {
      if (observer_.ShouldStop()) break;
      const Stopwatch one;
      if (task == Task::kTrain) {
        trainer.Accumulate(batch, Random(done));
      } else {
        rig.runner().Infer(task, batch, state_.weights.span(), Random(done));
      }
      const double seconds_of_pass = one.Seconds();
      if (task == Task::kTrain) trainer.FinishAndApply();
      if (done == 0) continue;
      passes.Add(seconds_of_pass);
      updates.Add(one.Seconds() - seconds_of_pass);
    }
    pace.update_seconds = updates.Median();
    return passes.Median();
  }

  const Job& job_;
  Preparation& prepared_;
  MachineOptions machine_;
  Dialect dialect_;
  const Observer& observer_;
  TrainingState state_;
};

Allowance AllowanceFor(const Job& job) {
  return std::holds_alternative<FasterRcnnSettings>(job.model.detector) ? kForFasterRcnn : kForOneStage;
}

std::optional<Paces> MeasureWithin(Allowance allowance, const Job& job, Preparation& prepared,
                                   const StartingPoint& start, const MachineOptions& machine,
                                   const Stopwatch& since_start, const Observer& observer) {
  // At a rate of 0 the weights stay sound, whatever the passes are given.
  Job still = job;
  still.train.optimizer.schedule = ConstantRate{0};
  Meter meter(still, prepared, start, machine, observer);
  Paces paces;
  if (prepared.evaluator) {
    InputPipeline& input = prepared.evaluator->input();
    paces.scoring = meter.Measure(Task::kEvaluate, input, prepared.memory.evaluation, allowance.scoring);
    // Like the input's, the pictures' time does not depend on the model.
    paces.scoring->input_seconds +=
        prepared.evaluator->TimePictures() / static_cast<double>(input.length().value());
  }
  const double seconds =
      std::clamp(allowance.deadline - since_start.Seconds(), allowance.training / 3, allowance.training);
  paces.training = meter.Measure(Task::kTrain, prepared.input, prepared.memory.pass, seconds);
  return observer.ShouldStop() ? std::nullopt : std::optional(paces);
}

}  // namespace

Size Scaled(Size size, double share, int step) {
  constexpr int kLeast = 128;
  const auto scaled = [&](int side) {
    return std::min(std::max(static_cast<int>(std::lround(side * share / step)) * step, kLeast), side);
  };
  return {scaled(size.height), scaled(size.width)};
}

std::optional<Paces> MeasurePaces(const Job& job, Preparation& prepared, const StartingPoint& start,
                                  const Stopwatch& since_start, const Observer& observer) {
  return MeasureWithin(AllowanceFor(job), job, prepared, start, prepared.choices.machine(), since_start,
                       observer);
}

std::optional<Paces> MeasurePacesBriefly(const Job& job, Preparation& prepared, const StartingPoint& start,
                                         const MachineOptions& machine, const Observer& observer) {
  const Allowance full = AllowanceFor(job);
  return MeasureWithin({full.training / 3, full.scoring / 3, full.deadline}, job, prepared, start, machine,
                       Stopwatch(), observer);
}

}  // namespace boxwright::plan
