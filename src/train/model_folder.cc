#include "train/model_folder.h"

#include <algorithm>
#include <filesystem>

#include "storage/files.h"

namespace boxwright {
namespace {

constexpr std::string_view kSubfolder = "resolved";
constexpr std::string_view kHeader =
    "# Boxwright writes this file anew whenever training starts. Edit a copy.\n";

bool IsUsersFile(const std::string& path) {
  if (!Exists(path)) return false;
  const InputFile file(path);
  return file.Read(0, std::min<int64_t>(file.size(), std::ssize(kHeader))) != kHeader;
}

}  // namespace

void SaveJobFiles(const Job& job, const std::string& config_path, const std::string& model_dir) {
  const auto is_source = [&](const std::string& path) {
    return Exists(path) && std::filesystem::equivalent(path, config_path);
  };
  const auto is_taken = [&](const std::string& folder) {
    const std::string config = JoinPath(folder, kConfigFileName);
    return is_source(config) || IsUsersFile(config) || IsUsersFile(JoinPath(folder, kLabelMapFileName));
  };
  const auto write = [&](const std::string& folder) {
    MakeFolders(folder);
    WriteFile(JoinPath(folder, kLabelMapFileName), std::string(kHeader) + job.label_map_text);
    WriteFile(JoinPath(folder, kConfigFileName), std::string(kHeader) + job.resolved_text);
  };
  const std::string subfolder = JoinPath(model_dir, kSubfolder);
  const bool taken = is_taken(model_dir);
  if (!taken) write(model_dir);
  // Once there, the subfolder is what ConfigOfModel reads, so it must be kept up.
  if ((taken || Exists(JoinPath(subfolder, kConfigFileName))) && !is_taken(subfolder)) write(subfolder);
}

std::string ConfigOfModel(const std::string& model_dir) {
  for (const std::string& folder : {JoinPath(model_dir, kSubfolder), model_dir}) {
    if (std::string path = JoinPath(folder, kConfigFileName); Exists(path)) return path;
  }
  throw Error("config-file-not-found", model_dir, "the folder has no pipeline.config",
              "Give the --model_dir of a training run, or name its config with --pipeline_config_path.");
}

}  // namespace boxwright
