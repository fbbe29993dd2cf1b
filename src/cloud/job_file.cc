#include "cloud/job_file.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <utility>

#include "base/tally.h"
#include "cloud/judge_machines.h"
#include "cloud/legacy.h"
#include "cloud/program.h"
#include "cloud/read_fields.h"
#include "cloud/region.h"
#include "storage/input_file.h"
#include "storage/system/path.h"

namespace boxwright::cloud {
namespace {

using enum Field::Kind;
using enum Severity;

constexpr int64_t kMaxFileBytes = 256 << 10;
constexpr size_t kMaxVariables = 100;

Field FromFlag(const std::string& flag, const std::optional<std::string>& value) {
  return value ? Field{kText, "", flag.substr(2), flag, *value} : Field();
}

void FindPlaceholders(const Field& field, bool is_certain, Findings& findings) {
  for (Finding& finding : FindPlaceholder(field)) {
    if (!is_certain) finding.severity = kWarning;
    findings.push_back(std::move(finding));
  }
  // A shell in the container may fill in its own words, and a variable may hold any text.
  const bool has_shell = field["command"] && BaseName(field["command"].Texts().at(0)).ends_with("sh");
  for (const Field& item : field.items) {
    if (has_shell && (item.name == "command" || item.name == "args")) continue;
    FindPlaceholders(item, is_certain && item.name != "env", findings);
  }
}

void RemoveEmptyLists(Field& field) {
  std::erase_if(field.items, [](const Field& item) { return item.kind == kList && item.items.empty(); });
  for (Field& item : field.items) RemoveEmptyLists(item);
}

class Loader {
 public:
  explicit Loader(const JobOverrides& overrides) : overrides_(overrides) {}

  JobFile Load(const std::string& path) && {
    Field read = ReadFields(path, ReadFile(path, kMaxFileBytes));
    RemoveEmptyLists(read);
    file_.is_legacy = !!read["trainingInput"];
    file_.job = file_.is_legacy ? ConvertLegacy(read, file_.findings) : read;
    const size_t pools = file_.job["jobSpec"]["workerPoolSpecs"].items.size();
    if (pools == 0) {
      throw Error({file_.job["jobSpec"].Fault(kError, "job-machine", "has no workerPoolSpecs",
                                              "Add a pool with a machineSpec and a containerSpec.")});
    }
    if (file_.is_legacy) {
      Report(read["trainingInput"], kAdvice, "job-legacy", "is for AI Platform, which Google has retired",
             "boxwright submit sends the Vertex AI equivalent, which check --job prints.");
    }
    for (size_t position = 0; position < pools; ++position) {
      if (position == 0 || !file_.pool(position).items.empty()) ReadProgram(position);
    }
    if (!file_.pool(0)["replicaCount"]) file_.pool(0).Set("replicaCount", kCount, "1");
    const Field region =
        overrides_.region ? FromFlag("--region", overrides_.region) : read["trainingInput"]["region"];
    file_.region = ChooseRegion(file_.job, region);

    // A blank is no value to judge.
    Findings blanks;
    FindPlaceholders(file_.job, true, blanks);
    FindPlaceholders(file_.region, true, blanks);
    ThrowIfErrors(blanks);
    Append(blanks, file_.findings);
    Append(JudgeMachines(file_.job), file_.findings);
    Append(JudgeRegion(file_.job, file_.region), file_.findings);
    JudgeNames();
    JudgeRestarts();
    // It throws for text that is not UTF-8.
    ToJsonText(file_.job);
    return std::move(file_);
  }

 private:
  void Report(const Field& field, Severity severity, std::string code, std::string_view cause,
              std::string fix) {
    file_.findings.push_back(field.Fault(severity, std::move(code), cause, std::move(fix)));
  }

  void ReadProgram(size_t position) {
    Field& pool = file_.pool(position);
    if (pool["containerSpec"] && pool["pythonPackageSpec"]) {
      Report(pool["pythonPackageSpec"], kError, "job-field", "cannot stand beside a containerSpec",
             "Keep the containerSpec.");
    }
    const bool had_image = ProgramOf(pool)["imageUri"] || ProgramOf(pool)["executorImageUri"];
    const bool is_ours = AdoptProgram(pool, file_.findings);
    if (is_ours) file_.our_pools.push_back(position);
    if (overrides_.image && pool["containerSpec"] && (is_ours || position < 2))
      pool.Member("containerSpec").Set("imageUri", FromFlag("--image", overrides_.image));
    JudgeImage(pool, had_image);
    const Field& variables = ProgramOf(pool)["env"];
    if (variables.items.size() > kMaxVariables)
      Report(variables, kError, "job-value", "has over 100 variables", "Remove some.");
    for (const Field& variable : variables.items) {
      if (!variable["name"])
        Report(variable, kError, "job-missing", "has an item with no name", "Give name and value.");
    }
  }

  void JudgeImage(const Field& pool, bool had_image) {
    static const RE2 kImage(R"([a-z0-9.-]+(:\d+)?(/[a-z0-9._-]+)*(:\w[\w.-]*)?(@sha256:[0-9a-f]{64})?)");
    constexpr const char* kFix =
        "Build Boxwright's Dockerfile, push the image to a registry, and give its "
        "address as imageUri or to submit --image.";
    const Field& package = pool["pythonPackageSpec"];
    const Field& image = package ? package["executorImageUri"] : pool["containerSpec"]["imageUri"];
    if (!image) {
      // These files are sound as they are, and get their image from submit.
      Report(pool, file_.is_legacy || had_image ? kAdvice : kError, "job-image",
             package           ? "has no executorImageUri"
             : file_.is_legacy ? "has no image that holds Boxwright"
                               : "has no containerSpec with the imageUri of Boxwright",
             kFix);
    } else if (!RE2::FullMatch(image.text, kImage)) {
      Report(
          image, kError, "job-image", "is not the address of an image",
          "Write it in lower case and with no scheme, as REGION-docker.pkg.dev/PROJECT/REPOSITORY/NAME:TAG.");
    } else if (!image.text.contains('/')) {
      Report(image, kWarning, "job-image",
             "names no registry, and Vertex AI cannot see this machine's images", kFix);
    }
  }

  void JudgeNames() {
    static const RE2 kName("(?s).{1,128}");
    static const RE2 kKey(R"([\p{Ll}\p{Lo}][\p{Ll}\p{Lo}\p{N}_-]*)");
    static const RE2 kValue(R"([\p{Ll}\p{Lo}\p{N}_-]*)");
    static const RE2 kShort(".{0,64}");
    if (const Field& name = file_.job["displayName"]; name && !RE2::FullMatch(name.text, kName))
      Report(name, kError, "job-value", "is not 1 to 128 characters of UTF-8", "Shorten it.");
    for (const Field& label : file_.job["labels"].items) {
      if (RE2::FullMatch(label.name, kKey) && RE2::FullMatch(label.text, kValue) &&
          RE2::FullMatch(label.name, kShort) && RE2::FullMatch(label.text, kShort))
        continue;
      Report(label, kError, "job-value", "is not a valid label",
             "Use up to 64 lower-case letters, digits, _ and - for each of key and value.");
    }
    const Field& base = file_.job["jobSpec"]["baseOutputDirectory"]["outputUriPrefix"];
    if (base && !base.text.starts_with("gs://"))
      Report(base, kError, "job-value", "is not in Cloud Storage", "Write gs://BUCKET/FOLDER.");
  }

  // A worker that restarts alone finds the others gone.
  void JudgeRestarts() {
    if (!file_.RunsBoxwright() || TrainingPools(file_.job).size() < 2) return;
    Field& scheduling = file_.job.Member("jobSpec").Member("scheduling");
    const Field restart = scheduling["restartJobOnWorkerRestart"];
    if (scheduling["disableRetries"].text == "true" || restart.text == "false") {
      Report(restart.text == "false" ? restart : scheduling["disableRetries"], kWarning, "job-workers",
             "keeps the workers from restarting together, so the loss of one ends the job",
             "Remove it. A restarted job resumes from its last checkpoint.");
    } else if (!restart) {
      scheduling.Set("restartJobOnWorkerRestart", kFlag, "true");
      if (file_.is_legacy) return;
      Report(file_.pool(1), kAdvice, "job-rewritten",
             "has several workers, for which boxwright submit sets restartJobOnWorkerRestart",
             "For gcloud, set it to true under scheduling.");
    }
  }

  const JobOverrides& overrides_;
  JobFile file_;
};

}  // namespace

std::string JobFile::Equivalent() const {
  JobFile shown = *this;
  for (const size_t position : our_pools) {
    Field& container = shown.pool(position).Member("containerSpec");
    if (!container["imageUri"])
      container.items.insert(container.items.begin(), {kText, "imageUri", "", "", "boxwright"});
  }
  return ToYaml(shown.job.items.size() == 1 ? shown.job["jobSpec"] : shown.job);
}

JobFile LoadJobFile(const std::string& path, const JobOverrides& overrides) {
  return Loader(overrides).Load(path);
}

}  // namespace boxwright::cloud
