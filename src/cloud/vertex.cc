#include "cloud/vertex.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/error.h"
#include "storage/system/path.h"

namespace boxwright::cloud {
namespace {

using Json = nlohmann::json;

constexpr int kAttempts = 6;
constexpr int kMaxPages = 1000;
constexpr int kOk = 200;
constexpr int kTooManyRequests = 429;

// What is not JSON has no members.
Json Parsed(const std::string& text) { return Json::parse(text, nullptr, false); }

const Json& At(const Json& object, const char* key) {
  static const Json kNone;
  return object.is_object() && object.contains(key) ? object[key] : kNone;
}

std::string Text(const Json& value) { return value.is_string() ? value.get<std::string>() : ""; }

VertexJob JobOf(const Json& json) {
  VertexJob job = {.name = Text(At(json, "name")),
                   .state = Text(At(json, "state")),
                   .error = Text(At(At(json, "error"), "message")),
                   .created = Text(At(json, "createTime"))};
  job.id = BaseName(job.name);
  if (constexpr std::string_view kPrefix = "JOB_STATE_"; job.state.starts_with(kPrefix))
    job.state.erase(0, kPrefix.size());
  for (const auto& [key, value] : At(json, "labels").items()) job.labels[key] = Text(value);
  return job;
}

bool IsRefusal(const Reply& reply) {
  return reply.status >= 400 && reply.status < 500 && reply.status != 408 &&
         reply.status != kTooManyRequests && reply.status != 499;
}

}  // namespace

bool VertexJob::HasEnded() const {
  return state == "SUCCEEDED" || state == "FAILED" || state == "CANCELLED" || state == "EXPIRED" ||
         state == "PARTIALLY_SUCCEEDED";
}

Vertex::Vertex(const std::string& project, const std::string& region, Pause pause)
    : endpoint_(region),
      jobs_(fmt::format("/v1/projects/{}/locations/{}/customJobs", UrlEscaped(project), region)),
      pause_(std::move(pause)) {}

void Vertex::Fail(const Reply& reply) const {
  constexpr size_t kMaxMessageBytes = 2000;
  const std::string message =
      Text(At(At(Parsed(reply.body), "error"), "message")).substr(0, kMaxMessageBytes);
  const std::string said = fmt::format("HTTP {}{}", reply.status, message.empty() ? "" : ": " + message);
  if (reply.status == 401) {
    throw Error("submit-credentials", Url(), "the credentials were not accepted: " + said,
                "Run gcloud auth application-default login.");
  }
  if (reply.status == 403) {
    throw Error(
        "submit-denied", Url(), "permission was denied: " + said,
        "Check --project, that it has the Vertex AI API enabled, and that you have roles/aiplatform.user.");
  }
  if (IsRefusal(reply) || reply.status == kTooManyRequests) {
    throw Error("submit-refused", Url(), "Vertex AI refused the request: " + said,
                reply.status == kTooManyRequests ? "Wait, ask for more quota, or try another --region."
                                                 : "Mend what it names. --dry_run prints the request.");
  }
  throw Error(
      "submit-unreachable", Url(),
      "Vertex AI gives no usable answer: " + (reply.status == 0 ? reply.body : said),
      "Check the network and https_proxy, and run this again. A job that has started goes on, and is found.");
}

std::string Vertex::CallUntilAnswered(const std::string& path, const std::optional<std::string>& body) {
  for (int attempt = 1;; ++attempt) {
    const Reply reply = endpoint_.Call(path, body);
    if (reply.status == kOk && Parsed(reply.body).is_object()) return reply.body;
    if (IsRefusal(reply) || attempt == kAttempts) Fail(reply);
    pause_(attempt);
  }
}

std::vector<VertexJob> Vertex::WithLabel(const std::string& key, const std::string& value) {
  std::vector<VertexJob> jobs;
  const std::string path = jobs_ + "?filter=" + UrlEscaped(fmt::format("labels.{}=\"{}\"", key, value));
  std::string token;
  for (int pages = 0; pages == 0 || !token.empty(); ++pages) {
    if (pages == kMaxPages) Fail({0, "its list of jobs has no end"});
    const Json page =
        Parsed(CallUntilAnswered(token.empty() ? path : path + "&pageToken=" + UrlEscaped(token), {}));
    for (const Json& item : At(page, "customJobs")) {
      if (VertexJob job = JobOf(item); job.labels[key] == value) jobs.push_back(std::move(job));
    }
    token = Text(At(page, "nextPageToken"));
  }
  std::ranges::stable_sort(jobs, {}, &VertexJob::created);
  return jobs;
}

std::optional<VertexJob> Vertex::Create(const std::string& job) {
  for (int attempt = 1;; ++attempt) {
    const Reply reply = endpoint_.Call(jobs_, job);
    if (VertexJob created = JobOf(Parsed(reply.body)); reply.status == kOk && !created.id.empty())
      return created;
    const bool surely_failed = !reply.was_sent || reply.status == kTooManyRequests;
    if (IsRefusal(reply) || (surely_failed && attempt == kAttempts)) Fail(reply);
    if (!surely_failed) return std::nullopt;
    pause_(attempt);
  }
}

VertexJob Vertex::Get(const std::string& id) {
  VertexJob job = JobOf(Parsed(CallUntilAnswered(jobs_ + "/" + UrlEscaped(id), {})));
  if (job.id != id) Fail({0, "it describes another job"});
  return job;
}

void Vertex::Cancel(const std::string& id) {
  CallUntilAnswered(jobs_ + "/" + UrlEscaped(id) + ":cancel", "{}");
}

}  // namespace boxwright::cloud
