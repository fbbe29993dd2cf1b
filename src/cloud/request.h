#pragma once

#include <string>
#include <vector>

#include "cloud/check_job.h"
#include "cloud/staging.h"

namespace boxwright::cloud {

// The labels by which a job is found again. One names what it does, and the other the folder that it writes
// to.
inline constexpr const char* kJobLabel = "boxwright-job";
inline constexpr const char* kFolderLabel = "boxwright-folder";

// What is to be sent.
struct Request {
  Field job;  // A CustomJob, whose paths are all in the cloud once the uploads are done.
  std::vector<Upload> uploads;

  const std::string& Label(const char* key) const { return job["labels"][key].text; }
};

// The same files and flags give the same request. It only reads. Throws job-staging.
Request MakeRequest(const CloudOptions& options, const CheckedJob& checked, Observer& observer);

}  // namespace boxwright::cloud
