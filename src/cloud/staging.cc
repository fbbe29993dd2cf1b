#include "cloud/staging.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/arithmetic.h"
#include "base/text.h"
#include "cloud/digest.h"
#include "cloud/named_files.h"
#include "config/changes.h"
#include "formats/checkpoint_folder.h"
#include "formats/single_file_checkpoint.h"
#include "storage/files.h"
#include "storage/hub.h"
#include "storage/input_file.h"
#include "storage/writers.h"

namespace boxwright::cloud {
namespace {

constexpr int64_t kPieceBytes = 4 << 20;

// Files that go into one folder, and what the config is to call them there.
struct Bundle {
  std::vector<std::string> paths;
  std::string name;
};

Bundle WeightsAt(std::string path) {
  if (const std::string file = JoinPath(path, kHubWeightsName); Exists(file)) path = file;
  if (path.ends_with(".safetensors")) {
    Bundle bundle = {{path}, BaseName(path)};
    for (const std::string_view name : {kHubConfigName, kHubPreprocessorName}) {
      if (const std::string beside = JoinPath(ParentFolder(path), name); Exists(beside))
        bundle.paths.push_back(beside);
    }
    return bundle;
  }
  if (IsSingleFileCheckpoint(path)) return {{path}, BaseName(path)};
  const std::string prefix = ResolveCheckpoint(path);
  Bundle bundle = {{}, BaseName(prefix)};
  for (const std::string& name : ListFolder(ParentFolder(prefix))) {
    if (name == bundle.name + ".index" || name.starts_with(bundle.name + ".data-"))
      bundle.paths.push_back(JoinPath(ParentFolder(prefix), name));
  }
  return bundle;
}

Bundle BundleOf(const NamedFile& named) {
  if (named.kind == NamedFile::Kind::kWeights) return WeightsAt(named.path.text);
  std::vector<std::string> paths = Glob(named.path.text);
  std::string name = paths.size() == 1 ? BaseName(paths.front()) : "*";
  return {std::move(paths), std::move(name)};
}

void ForEachPiece(const InputFile& file, const std::string& activity, Observer& observer, const auto& take) {
  for (int64_t offset = 0; offset < file.size(); offset += kPieceBytes) {
    StopIfAsked(observer);
    if (offset > 0)
      observer.Show({activity + " " + BaseName(file.path()), offset >> 20, MibNeeded(file.size()), "MiB"});
    take(file.Read(offset, std::min(kPieceBytes, file.size() - offset)));
  }
}

// Returns the bundle's new path.
std::string AddBundle(const Bundle& bundle, const std::string& root, Observer& observer,
                      std::vector<Upload>& uploads) {
  // A pattern may span folders. Numbers keep the files apart, and in their order.
  const bool is_numbered = std::ranges::any_of(bundle.paths, [&](const std::string& path) {
    return ParentFolder(path) != ParentFolder(bundle.paths.front());
  });
  Digest digest;
  std::vector<Upload> added;
  for (const std::string& path : bundle.paths) {
    const InputFile file(path);
    added.push_back(
        {path, (is_numbered ? fmt::format("{:06}-", added.size()) : "") + BaseName(path), file.size()});
    digest.Add(fmt::format("{}/{}/", added.back().to, file.size()));
    ForEachPiece(file, "reading", observer, [&](const std::string& piece) { digest.Add(piece); });
  }
  const std::string folder = JoinPath(root, digest.Finish());
  for (Upload& upload : added) {
    upload.to = JoinPath(folder, upload.to);
    uploads.push_back(std::move(upload));
  }
  return JoinPath(folder, bundle.name);
}

}  // namespace

void StopIfAsked(const Observer& observer) {
  if (observer.ShouldStop())
    throw Error("submit-stopped", "", "it was stopped before a job was started", "Run this again to go on.");
}

std::vector<Upload> PlanUploads(const Job& job, const std::string& config_path, const std::string& root,
                                Observer& observer) {
  std::vector<Upload> uploads;
  std::map<std::string, std::string> moved;
  for (const NamedFile& named : NamedFiles(job)) {
    // A run that resumes may have lost its starting weights.
    const bool is_gone = std::ranges::any_of(job.findings, [&](const Finding& finding) {
      return finding.code == "config-file-not-found" && finding.where == named.path.place;
    });
    if (!IsRemote(named.path.text) && !is_gone)
      moved[named.path.text] = AddBundle(BundleOf(named), root, observer, uploads);
  }
  const std::string text = WithTextsReplaced(job.resolved_text, moved);
  uploads.push_back({config_path, JoinPath(JoinPath(root, Digest().Add(text).Finish()), kConfigFileName),
                     std::ssize(text), text});
  return uploads;
}

void Send(const std::vector<Upload>& uploads, Observer& observer) {
  int64_t files = 0;
  int64_t bytes = 0;
  for (const Upload& upload : uploads) {
    StopIfAsked(observer);
    if (Exists(upload.to)) continue;
    MakeFolders(ParentFolder(upload.to));
    AtomicWriter writer(upload.to);
    if (upload.text) {
      writer.Write(*upload.text);
    } else {
      ForEachPiece(InputFile(upload.from), "uploading", observer,
                   [&](const std::string& piece) { writer.Write(piece); });
    }
    writer.Commit();
    ++files;
    bytes += upload.bytes;
  }
  if (!uploads.empty()) {
    observer.Say(fmt::format("Staged {} of {}, {} MiB; the others were there. The config is {}", files,
                             Counted(std::ssize(uploads), "file"), MibNeeded(bytes), uploads.back().to));
  }
}

}  // namespace boxwright::cloud
