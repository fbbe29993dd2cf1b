#include "cloud/job_file.h"

#include <algorithm>

#include "base/tally.h"
#include "fuzz/target.h"
#include "storage/system/scratch_file.h"

namespace boxwright::fuzz {

std::vector<std::string> Seeds() {
  return {R"(trainingInput:
  scaleTier: CUSTOM
  masterType: standard_gpu
  workerCount: '2'
  workerType: n1-standard-8
  workerConfig: {acceleratorConfig: {count: 1, type: NVIDIA_TESLA_T4}}
  evaluatorCount: 1
  evaluatorType: standard
  pythonModule: object_detection.model_main_tf2
  region: us-east1
  jobDir: gs://bucket/run
  scheduling: {maxRunningTime: 60s}
  args: [--model_dir, run]
)",
          R"(workerPoolSpecs:
- &pool
  machine_spec: {machineType: g2-standard-8, acceleratorType: NVIDIA_L4, acceleratorCount: 1}
  replicaCount: 1
  containerSpec:
    imageUri: gcr.io/p/i:1
    command: [boxwright]
    args: [train, '--model_dir=$(RUN)']
    env: [{name: RUN, value: "gs://bucket/run"}]
- <<: *pool
  replicaCount: 3
)",
          R"({"displayName": "a", "labels": {"k": ""}, "jobSpec": {"workerPoolSpecs": [{"machineSpec":
	{"machineType": "n2d-standard-4"}, "diskSpec": {"bootDiskSizeGb": 200}}, {}], "enableWebAccess": true}})",
          "scaleTier: BASIC_TPU\n"};
}

void Run(std::string_view input) {
  const cloud::JobFile file = cloud::LoadJobFile(ScratchFile("job.yaml", input));
  for (const Finding& finding : file.findings)
    Require(!finding.where.empty() && !finding.fix.empty(), "a finding has a place and a fix");
  if (!file.is_legacy || !file.RunsBoxwright()) return;
  // What the equivalent mends does not count.
  Findings left = file.findings;
  std::erase_if(left, [](const Finding& finding) { return finding.code == "job-accelerator-gone"; });
  if (HasErrors(left)) return;
  cloud::JobFile again;
  Require(IsAccepted([&] { again = cloud::LoadJobFile(ScratchFile("job.yaml", file.Equivalent())); }) &&
              !HasErrors(again.findings),
          "the equivalent of a sound file is sound");
}

}  // namespace boxwright::fuzz
