#include "cloud/legacy.h"

#include <fmt/format.h>

#include <map>
#include <utility>

#include "base/spelling.h"
#include "base/text.h"
#include "plan/cloud_machine.h"

namespace boxwright::cloud {
namespace {

using enum Field::Kind;

constexpr const char* kK80 = "NVIDIA_TESLA_K80";
constexpr const char* kP100 = "NVIDIA_TESLA_P100";
constexpr const char* kV100 = "NVIDIA_TESLA_V100";
constexpr const char* kStandIn = "NVIDIA_TESLA_T4";
constexpr const char* kUseEquivalent = "Use the Vertex AI equivalent that check --job prints.";

struct Shape {
  std::string machine;
  std::string accelerator;
  int count = 0;
};

const std::map<std::string, Shape> kShapes = {{"standard", {"n1-standard-4"}},
                                              {"large_model", {"n1-highmem-8"}},
                                              {"complex_model_s", {"n1-highcpu-8"}},
                                              {"complex_model_m", {"n1-highcpu-16"}},
                                              {"complex_model_l", {"n1-highcpu-32"}},
                                              {"standard_gpu", {"n1-standard-8", kK80, 1}},
                                              {"standard_p100", {"n1-standard-8", kP100, 1}},
                                              {"standard_v100", {"n1-standard-8", kV100, 1}},
                                              {"complex_model_m_gpu", {"n1-standard-16", kK80, 4}},
                                              {"complex_model_m_p100", {"n1-standard-16", kP100, 4}},
                                              {"complex_model_m_v100", {"n1-standard-16", kV100, 4}},
                                              {"complex_model_l_gpu", {"n1-standard-32", kK80, 8}},
                                              {"complex_model_l_v100", {"n1-standard-32", kV100, 8}},
                                              {"large_model_v100", {"n1-highmem-8", kV100, 1}},
                                              {"cloud_tpu", {"n1-standard-8", "TPU_V2", 8}}};

struct Tier {
  std::string master;
  std::string worker;
  int workers = 0;
  int servers = 0;
};

const std::map<std::string, Tier> kTiers = {{"BASIC", {"standard"}},
                                            {"BASIC_GPU", {"standard_gpu"}},
                                            {"BASIC_TPU", {"standard", "cloud_tpu", 1}},
                                            {"STANDARD_1", {"complex_model_s", "complex_model_s", 4, 3}},
                                            {"PREMIUM_1", {"complex_model_m", "complex_model_m", 19, 11}}};

class Converter {
 public:
  Converter(const Field& legacy, Findings& findings)
      : legacy_(legacy), input_(legacy["trainingInput"]), findings_(findings) {}

  Field Convert() && {
    ExpandTier();
    ReportLeftOut();
    Field spec = input_.Derived(kBlock);
    spec.Set("workerPoolSpecs", Pools());
    if (const Field& limit = input_["scheduling"]["maxRunningTime"])
      spec.Member("scheduling").Set("timeout", limit);
    if (const Field& folder = input_["jobDir"])
      spec.Member("baseOutputDirectory").Set("outputUriPrefix", folder);
    for (const char* name : {"serviceAccount", "network", "enableWebAccess"}) spec.Set(name, input_[name]);
    Field job = legacy_.Derived(kBlock);
    job.Set("displayName", legacy_["jobId"]);
    job.Set("labels", legacy_["labels"]);
    job.Set("encryptionSpec", input_["encryptionConfig"]);
    job.Set("jobSpec", std::move(spec));
    return job;
  }

 private:
  void Report(const Field& field, Severity severity, std::string code, std::string_view cause,
              std::string fix) {
    findings_.push_back(field.Fault(severity, std::move(code), cause, std::move(fix)));
  }

  // A file without a tier may have got one from gcloud's flags.
  void ExpandTier() {
    const Field tier = input_["scaleTier"] ? input_["scaleTier"] : input_;
    if (tier.text == "CUSTOM" || (tier.text.empty() && input_["masterType"])) return;
    for (const char* name :
         {"masterType", "workerType", "workerCount", "parameterServerType", "parameterServerCount"}) {
      if (!input_[name] || input_[name].text == "0") continue;
      Report(input_[name], Severity::kError, "job-field", "is only for scaleTier CUSTOM",
             "Set scaleTier: CUSTOM and a masterType, or remove it.");
    }
    const Tier& shape = kTiers.at(tier.text.empty() ? "BASIC" : tier.text);
    const auto set = [&](const char* name, Field::Kind kind, std::string text) {
      Field value = tier.Derived(kind, std::move(text));
      value.written = fmt::format("the {} tier's {}", tier.text.empty() ? "BASIC" : tier.text, name);
      input_.Set(name, std::move(value));
    };
    set("masterType", kText, shape.master);
    set("workerType", kText, shape.worker);
    set("workerCount", kCount, std::to_string(shape.workers));
    set("parameterServerType", kText, "standard");
    set("parameterServerCount", kCount, std::to_string(shape.servers));
  }

  // Whether there are any, and of a stated type.
  bool Has(const std::string& role) {
    const Field& count = input_[role + "Count"];
    if (count.count() > 0 && !input_[role + "Type"]) {
      Report(count, Severity::kError, "job-missing", fmt::format("needs a {}Type", role),
             fmt::format("Add {}Type, such as n1-standard-8.", role));
      return false;
    }
    if (!count && input_[role + "Type"]) {
      Report(input_[role + "Type"], Severity::kWarning, "job-workers",
             fmt::format("has no effect, since there is no {}Count", role),
             "Add the count, or remove the type.");
    }
    return count.count() > 0;
  }

  void ReportLeftOut() {
    if (Has("parameterServer")) {
      Report(input_["parameterServerCount"], Severity::kWarning, "job-machines-idle",
             "is left out of the equivalent: the workers share their gradients without parameter servers",
             "Remove them.");
    }
    if (const Field& tuning = input_["hyperparameters"]) {
      Report(tuning, Severity::kError, "job-not-built", "asks for tuning, which is not built",
             "Remove it, and submit a job for each trial, with its values in --config_override.");
    }
    for (const char* name : {"maxWaitTime", "priority"}) {
      if (const Field& setting = input_["scheduling"][name])
        Report(setting, Severity::kWarning, "job-legacy", "has no equivalent in Vertex AI", "Remove it.");
    }
  }

  Field Pools() {
    if (!input_["masterType"]) {
      findings_.push_back(input_["scaleTier"].Fault(Severity::kError, "job-machine", "needs a masterType",
                                                    "Add masterType, such as n1-standard-8."));
      throw Error(findings_);
    }
    Field pools = input_.Derived(kList);
    pools.items.push_back(Pool("master", input_["masterType"].Derived(kCount, "1")));
    if (Has("worker")) pools.items.push_back(Pool("worker", input_["workerCount"]));
    // A TPU is no machine that runs the program: it does the master's work.
    if (pools.items.size() == 2 && input_["workerType"].text == "cloud_tpu") {
      pools.items[0].Set("machineSpec", pools.items[1]["machineSpec"]);
      pools.items.pop_back();
    }
    if (Has("evaluator")) {
      pools.items.resize(3, pools.Derived(kBlock));
      pools.items.push_back(Pool("evaluator", input_["evaluatorCount"]));
    }
    return pools;
  }

  Field Pool(const std::string& role, const Field& count) {
    const Field& config = input_[role + "Config"];
    const Field& master = input_["masterConfig"];
    const auto inherited = [&](const char* name) -> const Field& {
      return config[name] ? config[name] : master[name];
    };
    Field pool = input_[role + "Type"].Derived(kBlock);
    pool.Set("machineSpec", Machine(input_[role + "Type"], config["acceleratorConfig"]));
    pool.Set("replicaCount", count);
    pool.Set("diskSpec", config["diskConfig"]);
    const bool is_package = input_["pythonModule"] && !inherited("imageUri");
    Field& program = pool.Member(is_package ? "pythonPackageSpec" : "containerSpec");
    if (is_package) {
      for (const char* name : {"packageUris", "pythonModule"}) program.Set(name, input_[name]);
    }
    program.Set("imageUri", inherited("imageUri"));
    program.Set("command", is_package ? Field() : inherited("containerCommand"));
    program.Set("args", inherited("containerArgs") ? inherited("containerArgs") : input_["args"]);
    return pool;
  }

  Field Machine(const Field& type, const Field& accelerator) {
    Field machine = type.Derived(kBlock);
    const auto shape = kShapes.find(type.text);
    machine.Set("machineType", shape == kShapes.end() ? type : type.Derived(kText, shape->second.machine));
    if (shape == kShapes.end()) SuggestShape(type);
    Field gpu = accelerator["type"];
    Field count = accelerator["count"];
    if (gpu) gpu.written = "acceleratorConfig's type";
    if (count) count.written = "acceleratorConfig's count";
    Field blamed = gpu;
    if (shape != kShapes.end() && shape->second.count > 0 && !gpu) {
      blamed = type;
      gpu = type.Derived(kText, shape->second.accelerator);
      count = type.Derived(kCount, std::to_string(shape->second.count));
      gpu.written = type.text + "'s GPU";
      count.written = type.text + "'s count of GPUs";
    }
    if (gpu.text == kK80 || gpu.text.starts_with("TPU")) {
      Report(blamed, Severity::kError, "job-accelerator-gone",
             fmt::format("asks for {}, so the equivalent has a T4",
                         gpu.text == kK80 ? "the K80, which Google has withdrawn"
                                          : "a TPU, which Boxwright cannot train on"),
             kUseEquivalent);
      const CloudMachine host = FindCloudMachine(machine["machineType"].text).value_or(CloudMachine());
      gpu.text = kStandIn;
      gpu.written = "the equivalent's GPU";
      count =
          gpu.Derived(kCount, std::to_string(host.Takes(kStandIn) ? host.GpuCounts(kStandIn).front() : 1));
      count.written = "the equivalent's count of GPUs";
    }
    machine.Set("acceleratorType", std::move(gpu));
    machine.Set("acceleratorCount", std::move(count));
    return machine;
  }

  void SuggestShape(const Field& type) {
    std::vector<std::string> names;
    names.reserve(kShapes.size());
    for (const auto& [name, shape] : kShapes) names.push_back(name);
    if (type.text.find_first_of("0123456789") == 1 || !Nearest(type.text, names)) return;
    Report(type, Severity::kError, "job-machine", "is not a machine type", Suggest(type.text, names));
    throw Error(findings_);
  }

  const Field& legacy_;
  Field input_;
  Findings& findings_;
};

}  // namespace

Field ConvertLegacy(const Field& legacy, Findings& findings) { return Converter(legacy, findings).Convert(); }

}  // namespace boxwright::cloud
