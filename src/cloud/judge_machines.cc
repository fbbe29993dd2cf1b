#include "cloud/judge_machines.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <re2/re2.h>

#include <algorithm>
#include <utility>

#include "base/spelling.h"
#include "base/text.h"
#include "cloud/program.h"
#include "workers/options.h"

namespace boxwright::cloud {
namespace {

using enum Severity;

constexpr size_t kMaxPools = 4;
constexpr int64_t kDefaultDiskGb = 100;

std::vector<std::string> MachineTypes(const auto& wanted) {
  std::vector<std::string> types;
  for (const CloudMachine& machine : CloudMachines()) {
    if (wanted(machine)) types.push_back(machine.type);
  }
  return types;
}

// Google adds families, and Vertex AI takes only some, so a well-formed name that is not known may be right.
Finding UnknownMachine(const Field& type) {
  static const RE2 kSized(R"(([a-z]\d[a-z]*-[a-z]+-)\d+g?)");
  static const RE2 kPlausible(
      R"([a-z]+\d[a-z]*-(standard|high(mem|cpu|gpu)|(mega|ultra|hyper|edge)(mem|gpu)|custom|hightpu)(-[a-z\d]+)+)");
  std::string series;
  RE2::FullMatch(type.text, kSized, &series);
  const std::vector<std::string> sizes = MachineTypes(
      [&](const CloudMachine& machine) { return !series.empty() && machine.type.starts_with(series); });
  if (!sizes.empty())
    return type.Fault(kError, "job-machine", "is not a size that exists", "Use " + Alternatives(sizes) + ".");
  if (RE2::FullMatch(type.text, kPlausible) || type.text == "cloud-tpu") {
    return type.Fault(kWarning, "job-machine", "is not a machine that Boxwright knows",
                      "If it is right, give its size with --threads and --memory, for the forecast.");
  }
  const std::optional<std::string> nearest =
      Nearest(type.text, MachineTypes([](const CloudMachine&) { return true; }));
  return type.Fault(kError, "job-machine", "is not a machine type",
                    nearest ? "Did you mean " + *nearest + "?" : "Name one such as n1-standard-8.");
}

std::string HostFor(const std::string& gpu) {
  const std::vector<std::string> hosts =
      MachineTypes([&](const CloudMachine& machine) { return machine.Takes(gpu) && machine.vcpus >= 8; });
  const auto standard = std::ranges::find(hosts, "n1-standard-8");
  return standard != hosts.end() ? *standard : hosts.empty() ? "" : hosts.front();
}

class PoolJudge {
 public:
  PoolJudge(const Field& pool, Findings& findings)
      : pool_(pool),
        type_(pool["machineSpec"]["machineType"]),
        gpu_(pool["machineSpec"]["acceleratorType"]),
        gpus_(pool["machineSpec"]["acceleratorCount"]),
        machine_(FindCloudMachine(type_.text)),
        findings_(findings) {}

  void Judge(size_t position) {
    if (!type_) {
      Report(pool_, kError, "job-machine",
             fmt::format("has no machineSpec with a machineType in pool {}", position),
             "Add one, such as n1-standard-8.");
    } else if (!machine_) {
      findings_.push_back(UnknownMachine(type_));
    }
    JudgeAccelerator();
    JudgeCount(position);
    JudgeDisk();
  }

 private:
  void Report(const Field& field, Severity severity, std::string code, std::string_view cause,
              std::string fix) {
    findings_.push_back(field.Fault(severity, std::move(code), cause, std::move(fix)));
  }

  void JudgeAccelerator() {
    if (!gpu_) {
      if (gpus_.count() > 0) {
        Report(gpus_, kError, "job-accelerator", "has no type of accelerator beside it",
               "Add the type, such as NVIDIA_TESLA_T4, or remove the count.");
      } else if (machine_ && machine_->built_in_gpus > 0) {
        Report(type_, kWarning, "job-accelerator", "comes with GPUs, but the job does not ask for them",
               fmt::format("Add acceleratorType: {} and acceleratorCount: {}.", machine_->built_in_gpu,
                           machine_->built_in_gpus));
      }
    } else if (gpu_.text.starts_with("TPU")) {
      Report(gpu_, kError, "job-accelerator", "is a TPU, which Boxwright cannot train on",
             "Ask for a GPU, such as NVIDIA_TESLA_T4 on n1-standard-8.");
    } else if (gpu_.text == "NVIDIA_TESLA_K80") {
      Report(gpu_, kError, "job-accelerator", "has been withdrawn by Google", "Use NVIDIA_TESLA_T4.");
    } else if (machine_ && !machine_->Takes(gpu_.text)) {
      ReportMismatch();
    } else if (gpus_.count() == 0) {
      Report(gpu_, kError, "job-accelerator", "has no count of 1 or more beside it",
             gpu_.written.starts_with("acceleratorConfig") ? "Add count: 1." : "Add acceleratorCount: 1.");
    } else {
      JudgeGpuCount();
    }
  }

  void ReportMismatch() {
    std::vector<std::string> fixes;
    if (const std::string host = HostFor(gpu_.text); !host.empty())
      fixes.push_back("a machine such as " + host);
    for (const CloudGpu& gpu : CloudGpus()) {
      if (machine_->Takes(gpu.type)) fixes.push_back(gpu.type);
    }
    Report(gpu_, kError, "job-accelerator",
           fmt::format("is not offered on {} {}", type_.written, machine_->type),
           fixes.empty() ? "Remove it." : "Use " + Alternatives(fixes) + ".");
  }

  void JudgeGpuCount() {
    const std::vector<int> counts = machine_ ? machine_->GpuCounts(gpu_.text) : std::vector<int>();
    if (machine_ && std::ranges::count(counts, gpus_.count()) == 0) {
      // The limits of an n1 are those that AI Platform had.
      const bool is_certain = machine_->built_in_gpus > 0;
      Report(gpus_, is_certain ? kError : kWarning, "job-accelerator",
             fmt::format("is {} for {} on {}", is_certain ? "not offered" : "not known to be offered",
                         gpu_.text, machine_->type),
             counts.empty() ? "Use a machine with fewer vCPUs."
                            : fmt::format("Use {}.", fmt::join(counts, " or ")));
    } else if (gpus_.count() > 1 && FlagValue(ProgramOf(pool_)["args"], "--num_workers").text != gpus_.text) {
      Report(gpus_, kWarning, "job-machines-idle",
             "pays for GPUs that would stand idle: a worker trains on one",
             fmt::format(
                 "Use machines with one GPU each, or a single machine with --num_workers={} in its args.",
                 gpus_.count()));
    }
  }

  void JudgeCount(size_t position) {
    const Field& count = pool_["replicaCount"];
    if (position == 0 && count && count.count() != 1) {
      Report(count, kError, "job-workers", "must be 1 in the first pool",
             count.count() == 0
                 ? "Set it to 1."
                 : fmt::format("Set it to 1, and add a second pool like it with replicaCount: {}.",
                               count.count() - 1));
    } else if (position > 0 && count.count() == 0) {
      Report(pool_, kWarning, "job-workers", fmt::format("has no replicaCount above 0 in pool {}", position),
             "Give the count, or write the pool as {}.");
    } else if (position == 1 && count.count() >= kMostWorkers) {
      Report(count, kError, "job-workers", fmt::format("makes more than {} workers", kMostWorkers),
             "Use fewer.");
    } else if (position == 3 && count.count() > 1) {
      Report(count, kWarning, "job-machines-idle",
             "pays for evaluators that would stand idle: only the first scores", "Set it to 1.");
    } else if (position == 2) {
      Report(count, kWarning, "job-machines-idle",
             "in the third pool pays for parameter servers, which would stand idle",
             "Write that pool as {}, or remove it.");
    }
  }

  void JudgeDisk() {
    const std::vector<std::string> types = {"pd-ssd", "pd-standard", "hyperdisk-balanced"};
    const Field& type = pool_["diskSpec"]["bootDiskType"];
    if (type && std::ranges::count(types, type.text) == 0)
      Report(type, kError, "job-value", "is not a type of boot disk", Suggest(type.text, types));
    const Field& size = pool_["diskSpec"]["bootDiskSizeGb"];
    if (size.count() > 0 && size.count() < kDefaultDiskGb)
      Report(size, kWarning, "job-disk", "is below the default, and Vertex AI may refuse it",
             "Give 100 or more.");
  }

  const Field& pool_;
  const Field &type_, &gpu_, &gpus_;
  std::optional<CloudMachine> machine_;
  Findings& findings_;
};

Findings CompareWorkers(const Field& first, const Field& others) {
  const auto differs = [&](const char* name) { return first[name].text != others[name].text; };
  if (!first["machineType"] || !others["machineType"] ||
      (!differs("machineType") && !differs("acceleratorType")))
    return {};
  return {others["machineType"].Fault(
      kWarning, "job-workers",
      fmt::format("differs from the first worker in its {}, and all wait for the slowest at each step",
                  differs("acceleratorType") ? "GPU" : "machine"),
      "Give all workers the same machine and GPU.")};
}

}  // namespace

std::span<const Field> TrainingPools(const Field& job) {
  const std::span<const Field> pools = job["jobSpec"]["workerPoolSpecs"].items;
  return pools.first(
      pools.size() > 1 && pools[1]["replicaCount"].count() > 0 ? 2 : std::min<size_t>(pools.size(), 1));
}

Findings JudgeMachines(const Field& job) {
  const std::vector<Field>& pools = job["jobSpec"]["workerPoolSpecs"].items;
  Findings findings;
  for (size_t position = 0; position < std::min(pools.size(), kMaxPools); ++position) {
    if (position == 0 || !pools[position].items.empty()) PoolJudge(pools[position], findings).Judge(position);
  }
  if (pools.size() > kMaxPools) {
    findings.push_back(
        pools[kMaxPools].Fault(kError, "job-workers", "has more than the four pools that have a role",
                               "Put all workers but the first into the second pool, with a replicaCount."));
  }
  if (TrainingPools(job).size() == 2)
    std::ranges::move(CompareWorkers(pools[0]["machineSpec"], pools[1]["machineSpec"]),
                      std::back_inserter(findings));
  return findings;
}

Fleet FleetOf(const Field& job) {
  const std::span<const Field> pools = TrainingPools(job);
  const auto least = [&](const auto& size) -> const Field& {
    return *std::ranges::min_element(pools, {}, size);
  };
  const auto disk_gb = [](const Field& pool) {
    const int64_t size = pool["diskSpec"]["bootDiskSizeGb"].count();
    return size > 0 ? size : kDefaultDiskGb;
  };
  Fleet fleet;
  fleet.machine_type = least([](const Field& pool) {
    return FindCloudMachine(pool["machineSpec"]["machineType"].text).value_or(CloudMachine()).memory_bytes;
  })["machineSpec"]["machineType"];
  fleet.machine = FindCloudMachine(fleet.machine_type.text);
  fleet.accelerator = least([](const Field& pool) {
    const Field& type = pool["machineSpec"]["acceleratorType"];
    // Those that are not known are newer, and larger.
    return type ? FindCloudGpu(type.text).value_or(CloudGpus().back()).memory_bytes : 0;
  })["machineSpec"]["acceleratorType"];
  fleet.gpus = pools.front()["machineSpec"]["acceleratorCount"].count();
  const Field& smallest = least(disk_gb);
  const Field& size = smallest["diskSpec"]["bootDiskSizeGb"];
  fleet.disk_size = (size ? size : smallest).Derived(Field::Kind::kCount, std::to_string(disk_gb(smallest)));
  fleet.disk_size.written = "bootDiskSizeGb";
  fleet.worker_count = pools.back()["replicaCount"];
  if (pools.size() == 2) fleet.workers += fleet.worker_count.count();
  return fleet;
}

}  // namespace boxwright::cloud
