#include "cloud/named_files.h"

#include <set>

#include "storage/system/path.h"

namespace boxwright::cloud {

bool IsOnFileServer(std::string_view path) {
  return path.starts_with("/mnt/nfs/") || path.starts_with("/mnt/lustre/");
}

bool IsRemote(std::string_view path) {
  return IsUrl(path) || path.starts_with("/gcs/") || IsOnFileServer(path);
}

std::vector<NamedFile> NamedFiles(const Job& job) {
  using enum NamedFile::Kind;
  std::vector<NamedFile> files;
  std::set<std::string> seen;
  const auto add = [&](NamedFile::Kind kind, const char* name, const std::string& place,
                       const std::string& path) {
    if (IsAbsolute(path) && seen.insert(path).second)
      files.push_back({kind, {Field::Kind::kText, name, name, place, path}});
  };
  const auto add_reader = [&](const InputSettings& input, const std::string& reader) {
    add(kLabelMap, "label_map_path", job.places.Of(reader + ".label_map_path"), input.label_map_path);
    for (int i = 0; i < std::ssize(input.input_paths); ++i) {
      add(kRecords, "input_path",
          job.places.Of(config::ItemPath(reader + ".tf_record_input_reader.input_path", i)),
          input.input_paths[i]);
    }
  };
  add_reader(job.train_input, "train_input_reader");
  if (job.eval_input) add_reader(*job.eval_input, "eval_input_reader[0]");
  if (const auto& weights = job.train.starting_weights)
    add(kWeights, "fine_tune_checkpoint", weights->where, weights->path);
  return files;
}

}  // namespace boxwright::cloud
