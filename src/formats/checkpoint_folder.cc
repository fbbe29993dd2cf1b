#include "formats/checkpoint_folder.h"

#include <fmt/format.h>
#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/text_format.h>

#include <algorithm>
#include <charconv>

#include "base/error.h"
#include "formats/bundle.h"
#include "formats/unix_time.h"
#include "storage/files.h"
#include "storage/input_file.h"
#include "storage/writers.h"
#include "tensorflow/checkpoint.pb.h"

namespace boxwright {
namespace {

constexpr std::string_view kStateName = "checkpoint";
constexpr int64_t kMaxStateBytes = int64_t{16} << 20;
constexpr const char* kDeleteState =
    "correct the file, or delete it to use the checkpoint with the highest number";

struct Saved {
  std::string prefix;
  double time = 0;
};

struct FirstParseError : google::protobuf::io::ErrorCollector {
  void RecordError(int line, int /*column*/, absl::string_view message) override {
    if (text.empty()) text = fmt::format("line {}: {}", line + 1, message);
  }

  std::string text;
};

bool IsCheckpoint(const std::string& prefix) { return IsFile(IndexPath(prefix)); }

// 12 for "ckpt-12" or "model.ckpt-12"; 0 if there is no number.
int64_t NumberOf(std::string_view prefix) {
  const std::string_view digits = prefix.substr(prefix.rfind('-') + 1);
  uint32_t number = 0;
  const char* end = digits.data() + digits.size();
  return std::from_chars(digits.data(), end, number).ptr == end ? number : 0;
}

// "ckpt-3" for its index or one of its shards; any other name as it is.
std::string_view WithoutEnding(std::string_view name) {
  if (name.ends_with(kIndexSuffix)) return name.substr(0, name.size() - kIndexSuffix.size());
  constexpr std::string_view kShard = "00000-of-00000";
  const size_t infix = name.rfind(kDataInfix);
  if (infix == std::string_view::npos) return name;
  const auto alike = [](char c, char model) { return c == model || (model == '0' && c >= '0' && c <= '9'); };
  return std::ranges::equal(name.substr(infix + kDataInfix.size()), kShard, alike) ? name.substr(0, infix)
                                                                                   : name;
}

// State files often hold the absolute paths of another machine, which may be a bucket or run Windows.
std::string Locate(const std::string& folder, const std::string& written) {
  std::string inside = JoinPath(folder, written.substr(written.find_last_of("/\\") + 1));
  const std::string as_written = JoinPath(folder, written);
  // Another bucket may be closed to us.
  const bool is_far =
      UrlRoot(as_written) != UrlRoot(folder) || IsCloudPath(as_written) != IsCloudPath(folder);
  if (as_written == inside || is_far) return inside;
  return !IsCheckpoint(inside) && IsCheckpoint(as_written) ? as_written : inside;
}

std::vector<Saved> HighestNumbered(const std::string& folder) {
  std::vector<Saved> highest;
  for (const std::string& name : ListFolder(folder)) {
    if (!name.ends_with(kIndexSuffix) || name.starts_with('.')) continue;
    const std::string prefix = JoinPath(folder, WithoutEnding(name));
    if (highest.empty() || NumberOf(prefix) > NumberOf(highest[0].prefix)) highest = {{prefix, UnixTime()}};
  }
  return highest;
}

// Oldest first. Some may have been removed since.
std::vector<Saved> ReadState(const std::string& folder) {
  if (folder.empty()) return {};
  const std::string path = JoinPath(folder, kStateName);
  if (!IsFile(path)) return IsFolder(folder) ? HighestNumbered(folder) : std::vector<Saved>();

  tf::CheckpointState state;
  FirstParseError error;
  google::protobuf::TextFormat::Parser parser;
  parser.RecordErrorsTo(&error);
  if (!parser.ParseFromString(ReadFile(path, kMaxStateBytes), &state)) {
    throw Error("checkpoint-state", path, "the list of checkpoints cannot be read: " + error.text,
                kDeleteState);
  }
  if (state.model_checkpoint_path().empty()) {
    throw Error("checkpoint-state", path, "the file has no model_checkpoint_path", kDeleteState);
  }
  Saved latest{Locate(folder, state.model_checkpoint_path()), UnixTime()};
  std::vector<Saved> saved;
  const auto& times = state.all_model_checkpoint_timestamps();
  for (int i = 0; i < state.all_model_checkpoint_paths_size(); ++i) {
    Saved one{Locate(folder, state.all_model_checkpoint_paths(i)), i < times.size() ? times[i] : UnixTime()};
    (one.prefix == latest.prefix ? latest : saved.emplace_back()) = std::move(one);
  }
  saved.push_back(std::move(latest));
  return saved;
}

// Paths are relative, so the folder can be moved. The original prunes only entries that have a time.
void WriteState(const std::string& folder, std::span<const Saved> saved) {
  tf::CheckpointState state;
  state.set_model_checkpoint_path(BaseName(saved.back().prefix));
  for (const Saved& one : saved) {
    state.add_all_model_checkpoint_paths(BaseName(one.prefix));
    state.add_all_model_checkpoint_timestamps(one.time);
  }
  std::string text;
  Require(google::protobuf::TextFormat::PrintToString(state, &text), "cannot print the checkpoint state");
  WriteFile(JoinPath(folder, kStateName), text);
}

std::string NumberedPrefix(const std::string& folder, int64_t number) {
  return JoinPath(folder, fmt::format("ckpt-{}", number));
}

void RemoveCheckpoint(const std::string& prefix) {
  // The index goes first, so that what is left never looks whole.
  Remove(IndexPath(prefix));
  const std::string folder = ParentFolder(prefix);
  const std::string base = BaseName(prefix);
  for (const std::string& name : ListFolder(folder)) {
    if (name != base && WithoutEnding(name) == base) Remove(JoinPath(folder, name));
  }
}

std::optional<std::string> LatestOf(std::span<const Saved> saved, const std::string& folder) {
  if (saved.empty()) return std::nullopt;
  if (!IsCheckpoint(saved.back().prefix)) {
    throw Error("checkpoint-not-found", JoinPath(folder, kStateName),
                fmt::format("the file names {} as the latest checkpoint, but there is no {}",
                            BaseName(saved.back().prefix), IndexPath(saved.back().prefix)),
                kDeleteState);
  }
  return saved.back().prefix;
}

int64_t NumberAfter(std::span<const Saved> saved, const std::string& folder) {
  const std::optional<std::string> latest = LatestOf(saved, folder);
  return latest ? NumberOf(*latest) + 1 : 1;
}

}  // namespace

std::vector<std::string> ListCheckpoints(const std::string& folder) {
  std::vector<std::string> prefixes;
  for (const Saved& saved : ReadState(folder)) {
    if (IsCheckpoint(saved.prefix)) prefixes.push_back(saved.prefix);
  }
  return prefixes;
}

std::optional<std::string> LatestCheckpoint(const std::string& folder) {
  return LatestOf(ReadState(folder), folder);
}

bool IsExportedModel(const std::string& folder) { return IsFolder(JoinPath(folder, kStateName)); }

std::string ResolveCheckpoint(const std::string& path) {
  if (IsCheckpoint(path)) return path;
  if (std::string prefix(WithoutEnding(path)); IsCheckpoint(prefix)) return prefix;
  const bool is_state_file = BaseName(path) == kStateName && IsFile(path);
  // An exported model has its weights in a folder of the state file's name.
  for (const std::string& folder : {is_state_file ? ParentFolder(path) : path, JoinPath(path, kStateName)}) {
    if (std::optional<std::string> latest = LatestCheckpoint(folder)) return *std::move(latest);
  }
  if (IsFolder(path)) {
    throw Error("checkpoint-not-found", path, "the folder holds no checkpoint",
                "give a folder with files such as ckpt-1.index, or train first");
  }
  const std::vector<std::string> nearby = ListCheckpoints(ParentFolder(path));
  throw Error("checkpoint-not-found", path,
              fmt::format("there is no such folder, and no file {}", IndexPath(WithoutEnding(path))),
              nearby.empty() ? "check the path; a relative one starts at the working folder"
                             : fmt::format("the latest checkpoint in that folder is {}", nearby.back()));
}

int64_t NextCheckpointNumber(const std::string& folder) { return NumberAfter(ReadState(folder), folder); }

void PublishExported(const std::string& folder, const CheckpointWriter& checkpoint) {
  MakeFolders(folder);
  const Saved saved = {NumberedPrefix(folder, 0), UnixTime()};
  checkpoint.Write(saved.prefix);
  WriteState(folder, {&saved, 1});
}

std::string PublishCheckpoint(const std::string& folder, const CheckpointWriter& checkpoint, int keep,
                              const std::vector<std::string>& spared) {
  Require(keep >= 1, "a folder keeps at least one checkpoint");
  MakeFolders(folder);
  std::vector<Saved> saved = ReadState(folder);
  std::string prefix = NumberedPrefix(folder, NumberAfter(saved, folder));
  // Only a trainer's own checkpoints in this folder are ours to remove.
  std::erase_if(saved, [&](const Saved& one) {
    return one.prefix == prefix || one.prefix != NumberedPrefix(folder, NumberOf(one.prefix));
  });

  // A run that was killed while saving was saving under this very number.
  RemoveTemporaries(folder);
  RemoveCheckpoint(prefix);
  checkpoint.Write(prefix);
  saved.push_back({prefix, UnixTime()});
  WriteState(folder, saved);

  // The surplus stays listed until it is gone, so a kill here leaves it for the next save to remove,
  // and a file that was never listed is never touched.
  std::vector<Saved> kept;
  for (size_t i = 0; i < saved.size(); ++i) {
    if (i + keep >= saved.size() || std::ranges::contains(spared, BaseName(saved[i].prefix))) {
      kept.push_back(saved[i]);
    } else {
      RemoveCheckpoint(saved[i].prefix);
    }
  }
  if (kept.size() < saved.size()) WriteState(folder, kept);
  return prefix;
}

}  // namespace boxwright
