#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cloud/endpoint.h"

namespace boxwright::cloud {

// A job as the service describes it.
struct VertexJob {
  std::string id;
  std::string name;   // "projects/P/locations/R/customJobs/ID".
  std::string state;  // Without JOB_STATE_: "RUNNING".
  std::string error;
  std::string created;
  std::map<std::string, std::string> labels;

  bool HasEnded() const;
};

// The custom jobs of one project and region. Calls that are safe to repeat are repeated. Errors:
// submit-credentials, submit-denied, submit-refused and submit-unreachable.
class Vertex {
 public:
  // Waits before a further attempt, which it is given the number of. It may throw, to give up.
  using Pause = std::function<void(int attempt)>;

  Vertex(const std::string& project, const std::string& region, Pause pause);

  std::string Url() const { return endpoint_.address() + jobs_; }
  // Oldest first.
  std::vector<VertexJob> WithLabel(const std::string& key, const std::string& value);
  // None if the reply was lost, so that a job may or may not have started. Then it is never sent again.
  std::optional<VertexJob> Create(const std::string& job);
  VertexJob Get(const std::string& id);
  void Cancel(const std::string& id);

 private:
  // The body of a reply that is a JSON object.
  std::string CallUntilAnswered(const std::string& path, const std::optional<std::string>& body);
  [[noreturn]] void Fail(const Reply& reply) const;

  Endpoint endpoint_;
  std::string jobs_;
  Pause pause_;
};

}  // namespace boxwright::cloud
