#include "cloud/program.h"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <map>
#include <span>
#include <utility>

#include "base/text.h"
#include "storage/system/path.h"

namespace boxwright::cloud {
namespace {

using enum Field::Kind;

bool IsOriginalsTrainer(const std::string& word) {
  static const RE2 kTrainer(
      R"((.*[./])?model_main(_tf2)?(\.py)?|(.*/)?object_detection[./](legacy[./])?(train|model_tpu_main)(\.py)?)");
  return RE2::FullMatch(word, kTrainer);
}

bool IsPython(const std::string& word) {
  return BaseName(word).starts_with("python") || word == "-u" || word == "-m";
}

bool IsOurCommand(const std::string& word) { return word == "train" || word == "eval"; }

// How many words at the start of `words` give the flag: 0, 1 or 2.
size_t WordsOfFlag(std::span<const Field> words, std::string_view flag) {
  const std::string& word = words.front().text;
  if (word == flag) return std::min<size_t>(words.size(), 2);
  return word.starts_with(flag) && word[flag.size()] == '=' ? 1 : 0;
}

}  // namespace

const Field& ProgramOf(const Field& pool) {
  return pool["containerSpec"] ? pool["containerSpec"] : pool["pythonPackageSpec"];
}

bool AdoptProgram(Field& pool, Findings& findings) {
  const Field program = ProgramOf(pool);
  Field args = (program["args"] ? program["args"] : pool).Derived(kList);
  args.written = "args";
  std::vector<Field>& words = args.items;
  words = program["pythonModule"] ? std::vector{program["pythonModule"]} : program["command"].items;
  const bool has_command = !words.empty();
  std::ranges::copy(program["args"].items, std::back_inserter(words));

  const auto script = std::ranges::find_if_not(words, IsPython, &Field::text);
  const bool is_original = script != words.end() && IsOriginalsTrainer(script->text);
  const bool names_us = has_command && BaseName(words.front().text) == "boxwright";
  const Field first = is_original ? *script : words.empty() ? Field() : words.front();
  if (is_original || names_us) words.erase(words.begin(), is_original ? script + 1 : words.begin() + 1);

  const bool has_verb = !words.empty() && IsOurCommand(words.front().text);
  const bool has_our_flags = FlagValue(args, "--pipeline_config_path") || FlagValue(args, "--model_dir");
  const bool starts_with_flag = words.empty() || words.front().text.starts_with('-');
  const bool is_ours =
      is_original ||
      (names_us ? has_verb || starts_with_flag
                : !has_command && (has_verb || words.empty() || (starts_with_flag && has_our_flags)));
  if (!is_ours) {
    findings.push_back(first.Fault(Severity::kWarning, "job-program",
                                   "is not boxwright train or eval, so the job's arguments are not checked",
                                   "Run Boxwright's image, with args such as train, "
                                   "--pipeline_config_path=gs://... and --model_dir=gs://..."));
    return false;
  }
  if (is_original) {
    findings.push_back(
        first.Fault(Severity::kAdvice, "job-rewritten",
                    "is the original's trainer; boxwright submit runs boxwright train in its place",
                    "Give submit the --image that holds Boxwright."));
  } else if (!has_verb && !words.empty()) {
    findings.push_back(args.Fault(Severity::kAdvice, "job-rewritten",
                                  "do not start with train; boxwright submit adds it",
                                  "For gcloud, add it yourself."));
  }
  if (!has_verb) words.insert(words.begin(), args.Derived(kText, "train"));

  Field container = (program ? program : pool).Derived(kBlock);
  container.written = "containerSpec";
  // The original's image does not hold Boxwright.
  if (!is_original) container.Set("imageUri", program["imageUri"]);
  if (names_us) container.Member("command", kList).items = {first};
  container.Set("args", std::move(args));
  container.Set("env", program["env"]);
  pool.Set("pythonPackageSpec", {});
  pool.Set("containerSpec", std::move(container));
  return true;
}

Field FlagValue(const Field& args, std::string_view flag) {
  Field value;
  for (std::span<const Field> rest = args.items; !rest.empty(); rest = rest.subspan(1)) {
    const size_t words = WordsOfFlag(rest, flag);
    if (words == 0) continue;
    value = rest[words - 1];
    if (words == 1) value.text.erase(0, flag.size() + 1);
    value.written = flag;
  }
  return value;
}

void RemoveFlag(Field& args, std::string_view flag) {
  std::vector<Field> kept;
  for (std::span<const Field> rest = args.items; !rest.empty();) {
    const size_t words = WordsOfFlag(rest, flag);
    if (words == 0) kept.push_back(rest.front());
    rest = rest.subspan(std::max<size_t>(words, 1));
  }
  args.items = std::move(kept);
}

Field ExpandedArgs(const Field& job, const Field& pool) {
  std::map<std::string, std::string> values;
  if (const Field& base = job["jobSpec"]["baseOutputDirectory"]["outputUriPrefix"]) {
    values = {{"$(AIP_MODEL_DIR)", JoinPath(base.text, "model")},
              {"$(AIP_CHECKPOINT_DIR)", JoinPath(base.text, "checkpoints")},
              {"$(AIP_TENSORBOARD_LOG_DIR)", JoinPath(base.text, "logs")}};
  }
  for (const Field& variable : ProgramOf(pool)["env"].items)
    values[fmt::format("$({})", variable["name"].text)] = variable["value"].text.substr(0, 4096);
  Field args = ProgramOf(pool)["args"];
  for (Field& word : args.items) {
    if (word.text.contains("$(")) absl::StrReplaceAll(values, &word.text);
  }
  return args;
}

}  // namespace boxwright::cloud
