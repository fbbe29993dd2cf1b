#include "cloud/region.h"

#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "base/spelling.h"
#include "base/text.h"
#include "storage/system/environment.h"

namespace boxwright::cloud {
namespace {

const std::vector<std::string> kRegions = absl::StrSplit(
    "us-central1 us-east1 us-east4 us-east5 us-east7 us-south1 us-west1 us-west2 us-west3 us-west4 us-west8 "
    "africa-south1 asia-east1 asia-east2 asia-northeast1 asia-northeast2 asia-northeast3 asia-south1 "
    "asia-south2 asia-southeast1 asia-southeast2 australia-southeast1 australia-southeast2 europe-central2 "
    "europe-north1 europe-north2 europe-southwest1 europe-west1 europe-west2 europe-west3 europe-west4 "
    "europe-west6 europe-west8 europe-west9 europe-west12 me-central1 me-central2 me-west1 "
    "northamerica-northeast1 northamerica-northeast2 southamerica-east1 southamerica-west1",
    ' ');

// The regions of the resources that must lie where the job runs.
std::vector<Field> RegionsUsed(const Field& job) {
  static const RE2 kLocation(R"(/(?:locations|zones)/([a-z]+-[a-z]+\d+))");
  std::vector<Field> resources = {job["jobSpec"]["tensorboard"], job["encryptionSpec"]["kmsKeyName"]};
  for (const Field& pool : job["jobSpec"]["workerPoolSpecs"].items)
    std::ranges::copy(pool["machineSpec"]["reservationAffinity"]["values"].items,
                      std::back_inserter(resources));
  std::vector<Field> regions;
  for (const Field& resource : resources) {
    Field region = resource.Derived(Field::Kind::kText);
    region.written = "the region of " + resource.written;
    if (RE2::PartialMatch(resource.text, kLocation, &region.text)) regions.push_back(region);
  }
  return regions;
}

Findings JudgeName(const Field& region) {
  static const RE2 kShape(R"(((?:us|europe|asia|australia|africa|me|northamerica|southamerica)-)"
                          R"((?:central|(?:north|south)(?:east|west)?|east|west)\d{1,2})(-[a-z])?)");
  if (std::ranges::contains(kRegions, region.text)) return {};
  std::string stem, zone;
  const bool is_shaped = RE2::FullMatch(region.text, kShape, &stem, &zone);
  if (!zone.empty())
    return {region.Fault(Severity::kError, "job-region", "is a zone, not a region", "Write " + stem + ".")};
  const std::optional<std::string> nearest = Nearest(region.text, kRegions);
  // Google adds regions.
  return {region.Fault(is_shaped ? Severity::kWarning : Severity::kError, "job-region",
                       is_shaped ? "is not known to have Vertex AI" : "is not a region",
                       nearest ? "Did you mean " + *nearest + "?" : "Name one such as us-central1.")};
}

}  // namespace

Field ChooseRegion(const Field& job, const Field& named) {
  if (named) return named;
  if (const std::vector<Field> used = RegionsUsed(job); !used.empty()) return used.front();
  constexpr const char* kVariable = "CLOUDSDK_AI_REGION";
  const std::string set = FirstSetting({kVariable});
  return {Field::Kind::kText, "", "the region", kVariable, set.empty() ? kRegions.front() : set};
}

Findings JudgeRegion(const Field& job, const Field& region) {
  Findings findings = JudgeName(region);
  for (const Field& used : RegionsUsed(job)) {
    if (used.text == region.text) continue;
    findings.push_back(used.Fault(Severity::kWarning, "job-region",
                                  "is not the job's, which is " + Shown(region.text),
                                  "Run the job in the region of what it uses."));
  }
  return findings;
}

}  // namespace boxwright::cloud
