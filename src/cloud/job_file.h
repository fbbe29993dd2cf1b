#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cloud/field.h"

namespace boxwright::cloud {

// What flags may say in place of the file.
struct JobOverrides {
  std::optional<std::string> image;
  std::optional<std::string> region;
};

// A job file of Vertex AI or of AI Platform, and all that can be said of it without the config.
struct JobFile {
  Field job;  // A CustomJob with one pool or more.
  bool is_legacy = false;
  std::vector<size_t> our_pools;  // Those that run boxwright train or eval. See AdoptProgram.
  Field region;
  Findings findings;

  const Field& pool(size_t position) const { return job["jobSpec"]["workerPoolSpecs"].items.at(position); }
  Field& pool(size_t position) { return job.Member("jobSpec").Member("workerPoolSpecs").items.at(position); }
  bool RunsBoxwright() const { return !our_pools.empty() && our_pools.front() == 0; }
  // As YAML that check --job and submit take. Unless it has a name or labels, gcloud's --config does too.
  std::string Equivalent() const;
};

// Throws if the fields cannot be read; other faults are findings.
JobFile LoadJobFile(const std::string& path, const JobOverrides& overrides = {});

}  // namespace boxwright::cloud
