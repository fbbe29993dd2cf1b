#pragma once

#include <optional>
#include <string>

#include "base/observer.h"
#include "cloud/request.h"
#include "cloud/vertex.h"

namespace boxwright::cloud {

struct SubmitOptions {
  std::optional<std::string> project;  // Else that of GOOGLE_CLOUD_PROJECT or CLOUDSDK_CORE_PROJECT.
  bool again = false;                  // Whether a job that has ended is to be started anew.
  bool waits = true;
  double poll_seconds = 15;
};

// Starts, finds, follows and cancels the job of one request.
class Submission {
 public:
  // It makes no call. Without a project, all but Url throw submit-project.
  Submission(const Request& request, const std::string& region, SubmitOptions options, Observer& observer);

  std::string Url() const { return vertex_.Url(); }
  // Stages and starts the job unless it has been started before, and follows it. If the observer stops that,
  // the job goes on. Throws job-failed if it ends otherwise than well.
  void Run();
  // Cancels what runs in the request's folder.
  void Cancel();
  // As it was last seen.
  const std::optional<VertexJob>& job() const { return job_; }

 private:
  void Wait(double seconds) const;
  std::vector<VertexJob> JobsOfFolder();
  void Start(const std::vector<VertexJob>& earlier);
  void Follow();
  std::string Page(const VertexJob& job) const;

  const Request& request_;
  std::string region_;
  SubmitOptions options_;
  Observer& observer_;
  std::string project_;
  Vertex vertex_;
  std::optional<VertexJob> job_;
};

}  // namespace boxwright::cloud
