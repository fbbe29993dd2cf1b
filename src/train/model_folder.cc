#include "train/model_folder.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <optional>

#include "config/changes.h"
#include "config/saved_file.h"
#include "storage/files.h"
#include "storage/writers.h"

namespace boxwright {
namespace {

constexpr std::string_view kSubfolder = "resolved";

std::optional<std::string> FindConfig(const std::string& model_dir) {
  for (const std::string& folder : {JoinPath(model_dir, kSubfolder), model_dir}) {
    if (std::string path = JoinPath(folder, kConfigFileName); IsFile(path)) return path;
  }
  return std::nullopt;
}

Findings CompareLabels(const LabelMap& before, const LabelMap& now, const std::string& saved_path) {
  Findings renamed;
  for (const int id : before.ClassIds()) {
    const std::string name = before.NameOf(id);
    if (now.NameOf(id) == name || now.IdOf(name) == id) continue;
    if (const std::optional<int> moved = now.IdOf(name)) {
      throw Error("label-map-changed", saved_path,
                  fmt::format("\"{}\" was trained as class {}, but the label map now makes it class {}", name,
                              id, *moved),
                  "Name this saved label map in the config, or train into a new --model_dir.");
    }
    if (!renamed.empty()) continue;
    renamed.push_back(
        {Severity::kWarning, "label-map-changed", saved_path,
         fmt::format("class {} was trained as \"{}\", and is now called \"{}\"", id, name, now.NameOf(id)),
         "If these are other objects, train into a new --model_dir."});
  }
  return renamed;
}

}  // namespace

void SaveJobFiles(const Job& job, const std::string& config_path, const std::string& model_dir) {
  const auto is_source = [&](const std::string& path) { return RealPath(path) == RealPath(config_path); };
  const auto is_taken = [&](const std::string& folder) {
    const std::string config = JoinPath(folder, kConfigFileName);
    return is_source(config) || IsUsersFile(config) || IsUsersFile(JoinPath(folder, kLabelMapFileName));
  };
  const auto write = [&](const std::string& folder) {
    MakeFolders(folder);
    WriteFile(JoinPath(folder, kLabelMapFileName), std::string(kSavedFileHeader) + job.label_map_text);
    WriteFile(JoinPath(folder, kConfigFileName), std::string(kSavedFileHeader) + job.resolved_text);
  };
  const std::string subfolder = JoinPath(model_dir, kSubfolder);
  const bool taken = is_taken(model_dir);
  if (!taken) write(model_dir);
  // Once there, the subfolder is what ConfigOfModel reads, so it must be kept up.
  if ((taken || IsFile(JoinPath(subfolder, kConfigFileName))) && !is_taken(subfolder)) write(subfolder);
}

bool HasJobFiles(const std::string& model_dir) {
  const std::optional<std::string> path = FindConfig(model_dir);
  return path && !IsUsersFile(*path);
}

Findings CompareWithRun(const Job& job, const std::string& model_dir) {
  const std::optional<std::string> path = FindConfig(model_dir);
  if (!path || IsUsersFile(*path)) return {};
  const Job saved = LoadJob(*path, "", Purpose::kDetect);
  Findings findings =
      CompareLabels(saved.labels, job.labels, JoinPath(ParentFolder(*path), kLabelMapFileName));
  const std::vector<std::string> changes = ModelChanges(saved.resolved_text, job.resolved_text);
  if (!changes.empty()) {
    findings.push_back(
        {Severity::kWarning, "model-changed", *path,
         fmt::format("the model's settings are not those it was trained with: {}", fmt::join(changes, "; ")),
         "If that is not meant, change them back."});
  }
  return findings;
}

std::string ConfigOfModel(const std::string& model_dir) {
  if (std::optional<std::string> path = FindConfig(model_dir)) return *std::move(path);
  throw Error("config-file-not-found", model_dir,
              IsFolder(model_dir) ? "the folder has no pipeline.config" : "there is no such folder",
              "Give the --model_dir of a training run, or name its config with --pipeline_config_path.");
}

}  // namespace boxwright
