#include "cloud/schema.h"

namespace boxwright::cloud {

const std::map<std::string_view, std::vector<Member>>& Blocks() {
  // clang-format off
  static const std::map<std::string_view, std::vector<Member>> kBlocks = {
      {"CustomJob", {{"displayName", "text"}, {"jobSpec", "JobSpec"}, {"labels", "labels"},
                     {"encryptionSpec", "Encryption"}, {"name", "output"}, {"state", "output"},
                     {"createTime", "output"}, {"startTime", "output"}, {"endTime", "output"},
                     {"updateTime", "output"}, {"error", "output"}, {"webAccessUris", "output"},
                     {"satisfiesPzs", "output"}, {"satisfiesPzi", "output"}}},
      {"JobSpec", {{"workerPoolSpecs", "[Pool]"}, {"scheduling", "Scheduling"}, {"serviceAccount", "text"},
                   {"network", "text"}, {"reservedIpRanges", "[text]"}, {"pscInterfaceConfig", "Psc"},
                   {"baseOutputDirectory", "Destination"}, {"protectedArtifactLocationId", "text"},
                   {"tensorboard", "text"}, {"enableWebAccess", "flag"}, {"enableDashboardAccess", "flag"},
                   {"experiment", "text"}, {"experimentRun", "text"}, {"models", "[text]"},
                   {"persistentResourceId", "text"}}},
      {"Pool", {{"machineSpec", "Machine"}, {"replicaCount", "count"}, {"containerSpec", "Container"},
                {"pythonPackageSpec", "Package"}, {"diskSpec", "Disk"}, {"nfsMounts", "[Nfs]"},
                {"lustreMounts", "[Lustre]"}}},
      {"Machine", {{"machineType", "text"}, {"acceleratorType", "Accelerator"}, {"acceleratorCount", "count"},
                   {"gpuPartitionSize", "text"}, {"tpuTopology", "text"},
                   {"reservationAffinity", "Reservation"}}},
      {"Reservation", {{"reservationAffinityType", "Affinity"}, {"key", "text"}, {"values", "[text]"}}},
      {"Container", {{"imageUri", "text"}, {"command", "[text]"}, {"args", "[text]"}, {"env", "[Variable]"}}},
      {"Package", {{"executorImageUri", "text"}, {"packageUris", "[text]"}, {"pythonModule", "text"},
                   {"args", "[text]"}, {"env", "[Variable]"}}},
      {"Variable", {{"name", "text"}, {"value", "text"}}},
      {"Disk", {{"bootDiskType", "text"}, {"bootDiskSizeGb", "count"}}},
      {"Nfs", {{"server", "text"}, {"path", "text"}, {"mountPoint", "text"}}},
      {"Lustre", {{"instanceIp", "text"}, {"volumeHandle", "text"}, {"filesystem", "text"},
                  {"mountPoint", "text"}}},
      {"Scheduling", {{"timeout", "duration"}, {"restartJobOnWorkerRestart", "flag"}, {"strategy", "Strategy"},
                      {"disableRetries", "flag"}, {"maxWaitDuration", "duration"}}},
      {"Psc", {{"networkAttachment", "text"}, {"dnsPeeringConfigs", "[Peering]"}}},
      {"Peering", {{"domain", "text"}, {"targetProject", "text"}, {"targetNetwork", "text"}}},
      {"Destination", {{"outputUriPrefix", "text"}}},
      {"Encryption", {{"kmsKeyName", "text"}}},

      {"LegacyJob", {{"trainingInput", "LegacyInput"}, {"jobId", "text"}, {"labels", "labels"},
                     {"state", "output"}, {"createTime", "output"}, {"startTime", "output"},
                     {"endTime", "output"}, {"errorMessage", "output"}, {"trainingOutput", "output"},
                     {"etag", "output"}, {"jobPosition", "output"}}},
      {"LegacyInput", {{"scaleTier", "Tier"}, {"region", "text"}, {"packageUris", "[text]"},
                       {"pythonModule", "text"}, {"args", "[text]"}, {"jobDir", "text"},
                       {"runtimeVersion", "text"}, {"pythonVersion", "text"}, {"masterType", "text"},
                       {"masterConfig", "LegacyReplica"}, {"workerType", "text"}, {"workerCount", "count"},
                       {"workerConfig", "LegacyReplica"}, {"parameterServerType", "text"},
                       {"parameterServerCount", "count"}, {"parameterServerConfig", "LegacyReplica"},
                       {"evaluatorType", "text"}, {"evaluatorCount", "count"},
                       {"evaluatorConfig", "LegacyReplica"}, {"useChiefInTfConfig", "flag"},
                       {"scheduling", "LegacyScheduling"}, {"serviceAccount", "text"}, {"network", "text"},
                       {"hyperparameters", "unread"}, {"encryptionConfig", "Encryption"},
                       {"enableWebAccess", "flag"}}},
      {"LegacyReplica", {{"imageUri", "text"}, {"acceleratorConfig", "LegacyAccelerator"},
                         {"tpuTfVersion", "text"}, {"containerCommand", "[text]"}, {"containerArgs", "[text]"},
                         {"diskConfig", "Disk"}}},
      {"LegacyAccelerator", {{"count", "count"}, {"type", "Accelerator"}}},
      {"LegacyScheduling", {{"maxRunningTime", "duration"}, {"maxWaitTime", "duration"}, {"priority", "count"}}}};
  // clang-format on
  return kBlocks;
}

const std::map<std::string_view, std::vector<std::string>>& Choices() {
  static const std::map<std::string_view, std::vector<std::string>> kChoices = {
      {"Accelerator",
       {"NVIDIA_TESLA_T4",
        "NVIDIA_L4",
        "NVIDIA_TESLA_P4",
        "NVIDIA_TESLA_P100",
        "NVIDIA_TESLA_V100",
        "NVIDIA_TESLA_A100",
        "NVIDIA_A100_80GB",
        "NVIDIA_H100_80GB",
        "NVIDIA_H100_MEGA_80GB",
        "NVIDIA_H200_141GB",
        "NVIDIA_B200",
        "NVIDIA_GB200",
        "NVIDIA_RTX_PRO_6000",
        "NVIDIA_TESLA_K80",
        "TPU_V2",
        "TPU_V2_POD",
        "TPU_V3",
        "TPU_V3_POD",
        "TPU_V4_POD",
        "TPU_V5_LITEPOD"}},
      {"Affinity", {"NO_RESERVATION", "ANY_RESERVATION", "SPECIFIC_RESERVATION"}},
      {"Strategy", {"STANDARD", "SPOT", "FLEX_START", "ON_DEMAND", "LOW_COST"}},
      {"Tier", {"BASIC", "BASIC_GPU", "BASIC_TPU", "STANDARD_1", "PREMIUM_1", "CUSTOM"}}};
  return kChoices;
}

}  // namespace boxwright::cloud
