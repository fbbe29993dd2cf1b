#include "cloud/request.h"

#include <fmt/format.h>

#include <algorithm>

#include "cloud/digest.h"
#include "cloud/named_files.h"
#include "cloud/program.h"
#include "storage/system/path.h"

namespace boxwright::cloud {
namespace {

using enum Field::Kind;

Error NoStaging(const CloudOptions& options, std::string_view what) {
  return {"job-staging", options.job_file, fmt::format("there is no bucket for {}", what),
          "Give --staging gs://BUCKET/FOLDER."};
}

std::string AsAddress(std::string path) {
  constexpr std::string_view kMount = "/gcs/";
  return path.starts_with(kMount) ? path.replace(0, kMount.size(), "gs://") : path;
}

bool NeedsStaging(const CloudOptions& options, const CheckedJob& checked) {
  if (!checked.job || !checked.file.RunsBoxwright()) return false;
  return !IsRemote(checked.config_path) ||
         std::ranges::any_of(NamedFiles(*checked.job),
                             [](const NamedFile& file) { return !IsRemote(file.path.text); }) ||
         !options.typed.config_override.empty();
}

std::string FolderForFiles(const CloudOptions& options, const CheckedJob& checked) {
  std::string root = StagingRoot(options, checked.file);
  if (root.empty()) root = AsAddress(checked.model_dir);
  if (!root.starts_with("gs://")) throw NoStaging(options, "the local files");
  return JoinPath(root, "staged");
}

void SetFlag(Field& args, std::string_view flag, const std::string& value) {
  RemoveFlag(args, flag);
  args.items.push_back(args.Derived(kText, fmt::format("{}={}", flag, value)));
}

void SetConfig(Field& args, const std::string& path) {
  if (const Field own = ConfigArgument(args); own && !FlagValue(args, "--pipeline_config_path"))
    std::erase_if(args.items,
                  [&](const Field& word) { return word.place == own.place && word.text == own.text; });
  SetFlag(args, "--pipeline_config_path", path);
}

Field ArgsInTheCloud(const CloudOptions& options, const CheckedJob& checked, const Request& request,
                     size_t position) {
  Field args = ExpandedArgs(checked.file.job, checked.file.pool(position));
  const bool trains = position < 2;
  if (!request.uploads.empty()) {
    SetConfig(args, request.uploads.back().to);
    // It is merged into the staged config, and a list would be extended twice.
    RemoveFlag(args, "--config_override");
  } else {
    if (IsRemote(checked.config_path)) SetConfig(args, checked.config_path);
    if (const std::string& typed = options.typed.config_override; !typed.empty())
      args.items.push_back(args.Derived(kText, "--config_override=" + typed));
  }
  if (const std::optional<int64_t> steps = options.typed.options.limits.most_steps)
    SetFlag(args, "--num_train_steps", std::to_string(*steps));
  // Else an image without CUDA would leave the GPU idle for days.
  const bool asks_for_cpu = std::ranges::any_of(args.items, [](const Field& word) {
    return word.text.starts_with("--profile") || word.text.starts_with("--instruction_set");
  });
  if (checked.file.pool(position)["machineSpec"]["acceleratorType"] && !FlagValue(args, "--device") &&
      !asks_for_cpu)
    SetFlag(args, "--device", "cuda");
  if (trains || !FlagValue(args, "--model_dir")) SetFlag(args, "--model_dir", checked.model_dir);
  for (const char* flag : {"--model_dir", "--checkpoint_dir"}) {
    const std::string folder = FlagValue(args, flag).text;
    if (RemoteFolder(folder, "root").empty()) continue;
    const std::string remote = RemoteFolder(folder, StagingRoot(options, checked.file));
    if (remote.empty()) throw NoStaging(options, flag);
    SetFlag(args, flag, remote);
  }
  for (const std::string& code : options.typed.allowed) {
    if (!code.starts_with("job-")) args.items.push_back(args.Derived(kText, "--allow=" + code));
  }
  return args;
}

}  // namespace

Request MakeRequest(const CloudOptions& options, const CheckedJob& checked, Observer& observer) {
  Request request;
  JobFile file = checked.file;
  std::string folder;
  if (file.RunsBoxwright()) {
    if (checked.model_dir.empty()) throw NoStaging(options, "the model's folder");
    if (NeedsStaging(options, checked))
      request.uploads =
          PlanUploads(*checked.job, checked.config_path, FolderForFiles(options, checked), observer);
    for (const size_t position : file.our_pools)
      file.pool(position)
          .Member("containerSpec")
          .Set("args", ArgsInTheCloud(options, checked, request, position));
    const Field& args = ProgramOf(file.pool(0))["args"];
    // A job that only scores may run beside the one that trains.
    const bool scores =
        args.items.front().text == "eval" || !FlagValue(args, "--checkpoint_dir").text.empty();
    folder = (scores ? "eval " : "train ") + NormalPath(JoinPath(AsAddress(checked.model_dir), "checkpoint"));
  }
  request.job = std::move(file.job);
  if (!request.job["displayName"]) request.job.Set("displayName", kText, "boxwright");
  Field& labels = request.job.Member("labels");
  labels.Set(kJobLabel, {});
  labels.Set(kFolderLabel, {});
  const std::string text = ToJsonText(request.job);
  labels.Set(kFolderLabel, kText, Digest().Add(folder.empty() ? text : folder).Finish());
  // A config that is in the bucket may have been edited since the last job.
  const bool is_in_bucket = request.uploads.empty() && checked.job;
  labels.Set(kJobLabel, kText,
             Digest().Add(text).Add(is_in_bucket ? checked.job->resolved_text : "").Finish());
  return request;
}

}  // namespace boxwright::cloud
