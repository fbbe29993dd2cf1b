#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/observer.h"
#include "config/job.h"

namespace boxwright::cloud {

struct Upload {
  std::string from;
  std::string to;
  int64_t bytes = 0;
  std::optional<std::string> text;  // Sent in place of the file.
};

// The uploads that put a config and the local files it names under `root`, with its paths rewritten. The
// config is the last. Each folder is named by its contents, so what a job reads never changes, and is sent
// once. It only reads. Throws submit-stopped.
std::vector<Upload> PlanUploads(const Job& job, const std::string& config_path, const std::string& root,
                                Observer& observer);

// Passes over what is there already.
void Send(const std::vector<Upload>& uploads, Observer& observer);

// Throws submit-stopped if the observer wants to stop.
void StopIfAsked(const Observer& observer);

}  // namespace boxwright::cloud
