#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cloud/job_file.h"
#include "cloud/run_arguments.h"
#include "detection/data_set_summary.h"
#include "plan/plan.h"

namespace boxwright::cloud {

struct CloudOptions {
  enum class Use : uint8_t { kCheck, kPlan, kDryRun, kSubmit, kCancel };

  Use use = Use::kCheck;
  std::string job_file;
  JobOverrides overrides;
  std::optional<std::string> staging;
  RunArguments typed;              // What our own command line says, which prevails over the job's args.
  std::optional<std::string> out;  // As for CheckJob.

  bool Submits() const { return use >= Use::kDryRun; }
};

struct CheckedJob {
  JobFile file;
  bool has_errors = false;
  // As the cloud will know it. Empty if the job runs another program, or if a --staging has yet to place it.
  std::string model_dir;
  std::string config_path;
  std::optional<Job> job;  // None if there is no config, or it is out of reach.
  std::vector<DataSetSummary> data_sets;
  std::optional<Plan> plan;
};

// Checks the job file, the config and data that it names, and how they suit its machines. Only for kPlan are
// the records not all read, and for kCancel only the file is. The observer hears the findings, and may stop
// it.
CheckedJob CheckCloudJob(const CloudOptions& options, const ArgumentReader& reader, Observer& observer);

// The place in the cloud of a folder that the job's args name, where a relative one goes under `root`.
// Empty if it has none.
std::string RemoteFolder(const std::string& folder, const std::string& root);
// --staging, else the job's own output folder, else "".
std::string StagingRoot(const CloudOptions& options, const JobFile& file);

}  // namespace boxwright::cloud
