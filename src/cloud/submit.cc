#include "cloud/submit.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <thread>
#include <utility>

#include "base/stopwatch.h"
#include "base/text.h"
#include "storage/system/environment.h"

namespace boxwright::cloud {
namespace {

// A new job may take a moment to be listed.
constexpr int kLooksForLostJob = 7;
// So many rounds of failed attempts, some ten minutes, before a running job is left to itself.
constexpr int kMostSilences = 20;

std::string ChooseProject(const SubmitOptions& options) {
  static const RE2 kProject(R"(([a-z][a-z0-9.-]*:)?[a-z0-9][a-z0-9-]*)");
  std::string project =
      options.project.value_or(FirstSetting({"GOOGLE_CLOUD_PROJECT", "CLOUDSDK_CORE_PROJECT"}));
  if (project.empty() || RE2::FullMatch(project, kProject)) return project;
  throw Error("submit-project",
              options.project ? "--project" : "GOOGLE_CLOUD_PROJECT or CLOUDSDK_CORE_PROJECT",
              fmt::format("\"{}\" is not a project's id", Shown(project)),
              "Give the id, which has lower-case letters, digits and hyphens, and not the name.");
}

bool HasCode(const Error& error, std::string_view code) { return error.findings().front().code == code; }

}  // namespace

Submission::Submission(const Request& request, const std::string& region, SubmitOptions options,
                       Observer& observer)
    : request_(request),
      region_(region),
      options_(std::move(options)),
      observer_(observer),
      project_(ChooseProject(options_)),
      vertex_(project_.empty() ? "PROJECT" : project_, region,
              [this](int attempt) { Wait(std::ldexp(options_.poll_seconds, attempt - 5)); }) {}

void Submission::Wait(double seconds) const {
  for (const Stopwatch waited; waited.Seconds() < seconds && !observer_.ShouldStop();)
    std::this_thread::sleep_for(std::chrono::duration<double>(std::min(seconds, 0.05)));
  StopIfAsked(observer_);
}

std::string Submission::Page(const VertexJob& job) const {
  return fmt::format("https://console.cloud.google.com/logs/query;query={}?project={}",
                     UrlEscaped(fmt::format("resource.labels.job_id=\"{}\"", job.id)), UrlEscaped(project_));
}

std::vector<VertexJob> Submission::JobsOfFolder() {
  if (project_.empty())
    throw Error("submit-project", "--project", "no project is named",
                "Give --project, or set GOOGLE_CLOUD_PROJECT.");
  return vertex_.WithLabel(kFolderLabel, request_.Label(kFolderLabel));
}

void Submission::Run() {
  std::vector<VertexJob> earlier = JobsOfFolder();
  for (VertexJob& job : earlier) {
    const bool is_same = job.labels[kJobLabel] == request_.Label(kJobLabel);
    if (!is_same && !job.HasEnded()) {
      throw Error("submit-folder-in-use", job.name,
                  "this job, which has other settings, still writes to the same folder",
                  "Wait for it, end it by adding --cancel to this command, or use another --model_dir.");
    }
    if (is_same && !(job.HasEnded() && (options_.again || (job_ && !job_->HasEnded())))) job_ = job;
  }
  if (!job_) {
    Start(earlier);
  } else {
    observer_.Say(fmt::format("This was submitted before, at {}, as {}. No second job is started{}.",
                              job_->created, job_->name, job_->HasEnded() ? " without --again" : ""));
  }
  Follow();
  if (!job_->HasEnded() || job_->state == "SUCCEEDED") return;
  throw Error(
      "job-failed", job_->name,
      fmt::format("the job has ended as {}{}", job_->state, job_->error.empty() ? "" : ": " + job_->error),
      fmt::format("Its log is at {} . With --again a new job resumes from the last checkpoint.",
                  Page(*job_)));
}

void Submission::Start(const std::vector<VertexJob>& earlier) {
  Send(request_.uploads, observer_);
  StopIfAsked(observer_);
  job_ = vertex_.Create(ToJsonText(request_.job));
  if (!job_) observer_.Say("The reply was lost, so the job is looked for by its label.");
  try {
    for (int look = 1; !job_ && look <= kLooksForLostJob; ++look) {
      for (VertexJob& job : JobsOfFolder()) {
        const bool is_new = std::ranges::count(earlier, job.id, &VertexJob::id) == 0;
        if (is_new && job.labels[kJobLabel] == request_.Label(kJobLabel)) job_ = job;
      }
      if (!job_) Wait(std::ldexp(options_.poll_seconds, look - 6));
    }
  } catch (const Error& error) {
    if (!HasCode(error, "submit-stopped")) observer_.Report(error.findings());
  }
  if (!job_) {
    throw Error("submit-unconfirmed", Url(),
                "the request was sent, but neither a reply nor the job has been seen",
                "Run the same command again in a few minutes: it starts a job only if it finds none.");
  }
  observer_.Say(fmt::format("Started {}. Its log: {}", job_->name, Page(*job_)));
}

void Submission::Follow() {
  const Stopwatch followed;
  std::string shown;
  int silences = 0;
  while (true) {
    if (std::exchange(shown, job_->state) != job_->state)
      observer_.Say(fmt::format("The job is {} (after {}).", absl::AsciiStrToLower(shown),
                                Duration(std::round(followed.Seconds()))));
    if (job_->HasEnded()) return;
    if (!options_.waits || observer_.ShouldStop()) break;
    try {
      Wait(options_.poll_seconds);
      job_ = vertex_.Get(job_->id);
      silences = 0;
    } catch (const Error& error) {
      if (HasCode(error, "submit-stopped") ||
          (HasCode(error, "submit-unreachable") && ++silences < kMostSilences))
        continue;
      observer_.Say("The job may still be running.");
      throw;
    }
  }
  observer_.Say(
      "The job goes on, and is paid for. Run this command again to follow it, or add --cancel to end it.");
}

void Submission::Cancel() {
  for (const VertexJob& job : JobsOfFolder()) {
    if (job.HasEnded()) continue;
    job_ = job;
    try {
      vertex_.Cancel(job.id);
    } catch (const Error&) {
      // It may have ended meanwhile.
      job_ = vertex_.Get(job.id);
      if (!job_->HasEnded() && job_->state != "CANCELLING") throw;
    }
    observer_.Say(fmt::format("Asked Vertex AI to cancel {}.", job.name));
    Follow();
  }
  if (job_) return;
  throw Error("submit-nothing-to-cancel", Url(),
              "no job that submit started is running for this model folder",
              "Give the same --job, --staging, --project and --region as when it was submitted.");
}

}  // namespace boxwright::cloud
