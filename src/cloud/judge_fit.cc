#include "cloud/judge_fit.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/arithmetic.h"
#include "base/tally.h"
#include "base/text.h"
#include "cloud/program.h"
#include "data/record_index.h"
#include "engine/freezing.h"
#include "train/preparation.h"

namespace boxwright::cloud {
namespace {

using enum Severity;

constexpr double kGiB = 1 << 30;
constexpr int64_t kAmpleBytes = int64_t{1} << 50;
constexpr double kDefaultTimeoutSeconds = 7 * 24 * 3600;
// The forecast comes from other cores than the job's, so only a gross excess is certain.
constexpr double kCertainExcess = 3;
// Room on the boot disk for the system and the image.
constexpr int64_t kSystemGb = 20;

std::string Gib(int64_t bytes) { return fmt::format("{:.3g} GiB", static_cast<double>(bytes) / kGiB); }

class FitJudge {
 public:
  FitJudge(const JobFile& file, const Job& job, const TrainOptions& options, Observer& observer)
      : fleet_(FleetOf(file.job)),
        args_(ProgramOf(file.pool(0))["args"]),
        workers_(WorkersOf(file, options)),
        job_(job),
        options_(options),
        observer_(observer) {}

  Findings Judge() && {
    const int64_t count = workers_ ? workers_->count : fleet_.workers;
    JudgeBatch(count);
    JudgeDisk();
    if (!workers_ || HasErrors(findings_)) return std::move(findings_);
    JudgeFlags();
    // Here it only surveys the photos, and no memory is touched.
    TrainOptions surveying = options_;
    surveying.machine = {.threads = 1, .memory_bytes = kAmpleBytes, .precision = options_.machine.precision};
    const StartingPoint start(job_, options_.model_dir, observer_);
    dialect_ = start.dialect();
    prepared_.emplace(job_, surveying, start, observer_);
    share_ = DivideUp(batch_, count);
    if (count > 1) JudgeShare(count);
    JudgeMemory();
    return std::move(findings_);
  }

 private:
  void Report(const Field& field, Severity severity, std::string code, std::string_view cause,
              std::string fix) {
    findings_.push_back(field.Fault(severity, std::move(code), cause, std::move(fix)));
  }

  Field WorkerCount() const {
    const Field flag = FlagValue(args_, "--num_workers");
    return fleet_.workers > 1 ? fleet_.worker_count
           : flag             ? flag
                              : Field{Field::Kind::kBlock, "", "the flag", "--num_workers"};
  }

  void JudgeBatch(int64_t count) {
    batch_ = job_.train.batch_size;
    const std::string makes = fmt::format("makes {} workers, who share a batch_size of {} ({})", count,
                                          batch_, job_.places.Of("train_config.batch_size"));
    if (batch_ < count) {
      Report(WorkerCount(), kError, "job-batch", makes + ", so some would get no image",
             fmt::format("Use at most {}, or raise batch_size to a multiple of {}.",
                         Counted(batch_, "worker"), count));
    } else if (batch_ % count != 0) {
      Report(WorkerCount(), kAdvice, "job-batch", makes + " unevenly, so some wait at every step",
             fmt::format("Set batch_size to {} or {}.", batch_ / count * count,
                         DivideUp(batch_, count) * count));
    }
  }

  void JudgeShare(int64_t count) {
    if (StarvesBatchNorm(prepared_->rig.graph(), batch_, batch_ / count)) {
      Report(WorkerCount(), kWarning, "job-batch",
             fmt::format("leaves a worker {} of the batch_size of {}, too few for batch norm to learn well",
                         Counted(batch_ / count, "image"), batch_),
             "Raise batch_size, use fewer workers, or in an SSD set freeze_batchnorm: true.");
    }
    if (const int64_t records = prepared_->survey.records; records < batch_) {
      Report(WorkerCount(), kWarning, "job-batch",
             fmt::format(
                 "makes {} workers for only {}, fewer than one batch of {}, so they repeat each other's work",
                 count, Counted(records, "photo"), batch_),
             "Use fewer workers and a smaller batch_size.");
    }
  }

  void JudgeDisk() {
    int64_t unpacked = 0;
    for (InputSettings* input : {&job_.train_input, job_.eval_input ? &*job_.eval_input : nullptr}) {
      if (input == nullptr) continue;
      if (!input->index) input->index = std::make_shared<RecordIndex>(input->input_paths);
      unpacked += input->index->UnpackedBytes();
    }
    constexpr int64_t kGb = 1'000'000'000;
    const int64_t needed = kSystemGb + DivideUp(unpacked, kGb);
    if (unpacked == 0 || needed <= fleet_.disk_size.count()) return;
    Report(fleet_.disk_size, unpacked > fleet_.disk_size.count() * kGb ? kError : kWarning, "job-disk",
           fmt::format("is too little disk: the compressed records unpack to {} GB, and the system and image "
                       "take about {}",
                       DivideUp(unpacked, kGb), kSystemGb),
           fmt::format("Set it to {}, or write the records without compression.",
                       std::max<int64_t>(needed, 100)));
  }

  void JudgeFlags() {
    if (!fleet_.machine) return;
    const MachineOptions& given = options_.machine;
    if (const Field flag = FlagValue(args_, "--memory");
        flag && given.memory_bytes > fleet_.machine->memory_bytes) {
      Report(flag, kError, "job-memory",
             fmt::format("is more memory than the {} of {}", Gib(fleet_.machine->memory_bytes),
                         fleet_.machine->type),
             "Remove it: the machine's memory is found by itself.");
    }
    if (const Field flag = FlagValue(args_, "--threads"); flag && given.threads > fleet_.machine->vcpus) {
      Report(flag, kWarning, "job-args",
             fmt::format("is more than the {} vCPUs of {}", fleet_.machine->vcpus, fleet_.machine->type),
             "Remove it: the machine's cores are found by itself.");
    }
  }

  struct Fit {
    int64_t images = 0;  // At once. If 0, `refusal` says why.
    Finding refusal;
  };

  Fit FitOn(const CloudWorkers& workers, MachineOptions given) const {
    given.precision = prepared_->rig.precision();
    try {
      Rig rig(job_.model, dialect_, MachineOfWorker(workers, given));
      FreezeVariables(job_.train, rig.detector());
      return {
          PlanTraining(job_, rig, prepared_->survey, prepared_->evaluation_survey, std::nullopt).pass.images};
    } catch (const Error& error) {
      return {0, error.findings().front()};
    }
  }

  // The least of the same family, with no fewer cores, that runs this many images at once.
  std::optional<std::string> LargerMachine(int64_t images) const {
    std::vector<CloudWorkers> larger;
    const CloudMachine& now = workers_->machine;
    for (const CloudMachine& other : CloudMachines()) {
      if (other.Family() != now.Family() || other.vcpus < now.vcpus || other.memory_bytes <= now.memory_bytes)
        continue;
      if (workers_->gpu && std::ranges::count(other.GpuCounts(workers_->gpu->type), workers_->gpus) == 0)
        continue;
      larger.emplace_back(*workers_).machine = other;
    }
    const auto found = std::ranges::partition_point(
        larger, [&](const CloudWorkers& other) { return FitOn(other, {}).images < images; });
    if (found == larger.end()) return std::nullopt;
    return fmt::format("Use {}, with {}", found->machine.type, Gib(found->machine.memory_bytes));
  }

  std::optional<std::string> LargerGpu(int64_t images) const {
    for (const CloudGpu& gpu : CloudGpus()) {
      for (const CloudMachine& host : CloudMachines()) {
        if (gpu.memory_bytes <= workers_->gpu->memory_bytes || host.vcpus < 8 ||
            host.type.contains("highcpu") || !host.Takes(gpu.type))
          continue;
        CloudWorkers other = {host, gpu, host.GpuCounts(gpu.type).front(), workers_->count,
                              workers_->per_machine};
        if (FitOn(other, {}).images >= images) return fmt::format("Use {} on {}", gpu.type, host.type);
        break;
      }
    }
    return std::nullopt;
  }

  // Whether more of the host's memory would not help.
  bool IsGpuTheLimit(const Fit& fit) const {
    if (!workers_->gpu) return false;
    return fit.images == 0 ? fit.refusal.code == "out-of-gpu-memory"
                           : FitOn(*workers_, {.memory_bytes = kAmpleBytes}).images == fit.images;
  }

  bool Starves(int64_t images) const { return StarvesBatchNorm(prepared_->rig.graph(), share_, images); }

  void JudgeMemory() {
    const Fit fit = FitOn(*workers_, options_.machine);
    if (fit.images == share_) return;
    const bool is_gpus = IsGpuTheLimit(fit);
    const Field& blamed = is_gpus ? fleet_.accelerator : fleet_.machine_type;
    const std::string_view memory = is_gpus ? "GPU memory" : "host memory";
    const bool is_flags = !is_gpus && options_.machine.memory_bytes;
    const auto larger = [&](int64_t images) {
      return is_flags ? "Give --memory a larger figure" : is_gpus ? LargerGpu(images) : LargerMachine(images);
    };
    if (fit.images > 0) {
      const std::optional<std::string> fix = larger(share_);
      Report(
          blamed, Starves(fit.images) ? kWarning : kAdvice, "job-memory",
          fmt::format("has {} for {} of a worker's {} images at a time{}", memory, fit.images, share_,
                      Starves(fit.images) ? ", too few for batch norm to learn well" : ""),
          fix ? *fix + ", to run them at once." : "To run them at once, use more workers or smaller images.");
    } else if (fit.refusal.code == "precision-unsupported") {
      Report(fleet_.accelerator, kError, "job-accelerator", "has no bf16",
             "Use NVIDIA_L4 or a later GPU, or --precision f32.");
    } else if (is_flags || !fit.refusal.code.starts_with("out-of-")) {
      findings_.push_back(fit.refusal);
    } else {
      int64_t enough = 1;
      while (Starves(enough)) ++enough;
      std::optional<std::string> fix = larger(enough);
      if (!fix) fix = larger(1);
      Report(blamed, kError, "job-memory", fmt::format("has too little {}: {}", memory, fit.refusal.message),
             fix ? *fix + ", which fits." : "Nothing larger of its kind fits. Use smaller images.");
    }
  }

  Fleet fleet_;
  const Field& args_;
  std::optional<CloudWorkers> workers_;
  Job job_;  // Its readers are given their indexes.
  const TrainOptions& options_;
  Observer& observer_;
  int64_t batch_ = 0;
  int64_t share_ = 0;  // Of it, for a worker.
  Dialect dialect_{};
  std::optional<Preparation> prepared_;
  Findings findings_;
};

}  // namespace

std::optional<CloudWorkers> WorkersOf(const JobFile& file, const TrainOptions& options) {
  const MachineOptions& machine = options.machine;
  const Fleet fleet = FleetOf(file.job);
  if (!fleet.machine && !(machine.threads && machine.memory_bytes)) return std::nullopt;
  CloudWorkers workers = {
      fleet.machine ? *fleet.machine
                    : CloudMachine{fleet.machine_type.text, *machine.threads, *machine.memory_bytes}};
  const Field& args = ProgramOf(file.pool(0))["args"];
  if (fleet.accelerator && FlagValue(args, "--device").text != "cpu")
    workers.gpu = FindCloudGpu(fleet.accelerator.text)
                      .value_or(CloudGpu{fleet.accelerator.text, CloudGpus().back().memory_bytes});
  workers.gpus = static_cast<int>(std::max<int64_t>(fleet.gpus, 1));
  if (fleet.workers == 1) workers.per_machine = options.workers.count.value_or(1);
  workers.count = workers.per_machine * static_cast<int>(fleet.workers);
  return workers;
}

Findings JudgeFit(const JobFile& file, const Job& job, const TrainOptions& options, Observer& observer) {
  return FitJudge(file, job, options, observer).Judge();
}

Findings JudgeTime(const JobFile& file, const Job& job, const Limits& limits, const TimeForecast& time) {
  const Field& given = file.job["jobSpec"]["scheduling"]["timeout"];
  const bool is_given = given && std::stod(given.text) > 0;
  const double limit = is_given ? std::stod(given.text) : kDefaultTimeoutSeconds;
  const std::string stops = fmt::format("{} stops the job after {}",
                                        is_given ? given.written : "the default timeout", Duration(limit));
  // A run that goes by the clock needs no forecast, unless a limit of steps may end it sooner.
  if (limits.seconds && !limits.most_steps) {
    if (*limits.seconds < limit) return {};
    return {{kError, "job-time", is_given ? given.place : FleetOf(file.job).machine_type.place,
             fmt::format("{}, and --time is {}", stops, Duration(*limits.seconds)),
             "Lower --time, or raise the time limit under scheduling."}};
  }
  if (job.train.steps == 0) {
    return {{kWarning, "job-time", job.places.Of("train_config"),
             "there is no num_steps, so the machines are paid for until " + stops,
             "Set num_steps, or give --num_train_steps."}};
  }
  if (!time.total || *time.total <= limit) return {};
  return {{*time.total > kCertainExcess * limit ? kError : kWarning, "job-time",
           is_given ? given.place : FleetOf(file.job).machine_type.place,
           fmt::format("{}, and its {} are estimated at {}", stops, Counted(time.steps, "step"),
                       Duration(*time.total)),
           fmt::format("Set {} to {:.0f}s under scheduling, or use more cores, more workers or fewer steps.",
                       is_given         ? given.written
                       : file.is_legacy ? "maxRunningTime"
                                        : "timeout",
                       std::ceil(1.5 * *time.total / 3600) * 3600)}};
}

}  // namespace boxwright::cloud
