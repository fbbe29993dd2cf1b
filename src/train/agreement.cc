#include "train/agreement.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <sstream>

#include "base/text.h"
#include "data/record_checksum.h"
#include "engine/flat_pieces.h"
#include "storage/cloud.h"

namespace boxwright {
namespace {

Error Disagreement(const Team& team, int rank, std::string message, std::string fix) {
  return {"workers-disagree", team.cluster().NameOf(rank), std::move(message), std::move(fix)};
}

// The lines of a resolved config that say what is computed, and not where the files are.
std::vector<std::string> SettingsIn(const std::string& text) {
  std::vector<std::string> lines;
  std::istringstream in(text);
  for (std::string line; std::getline(in >> std::ws, line);) {
    if (!line.contains("_path: ") && !line.starts_with("fine_tune_checkpoint: ")) lines.push_back(line);
  }
  return lines;
}

void CompareLines(const std::string& text, std::string_view what, Team& team) {
  const std::vector<std::string> ours = SettingsIn(text);
  const std::vector<std::string> primarys = SettingsIn(team.Broadcast(text, 0));
  if (ours == primarys) return;
  const auto [our, its] = std::ranges::mismatch(ours, primarys);
  throw Disagreement(
      team, team.rank(),
      fmt::format("its {} has {:?} where the primary's has {:?}", what, our == ours.end() ? "" : Shown(*our),
                  its == primarys.end() ? "" : Shown(*its)),
      "Give every worker the same config, label map and flags.");
}

std::string Describe(const RecordIndex& records) {
  return fmt::format("{} with the checksum {:016x}", Counted(records.size(), "training record"),
                     Checksum(records));
}

}  // namespace

void RequireShares(const Job& job, int workers) {
  if (job.train.batch_size >= workers) return;
  throw Error("batch-too-small", job.places.Of("train_config.batch_size"),
              fmt::format("a batch of {} cannot be shared among {} workers", job.train.batch_size, workers),
              "batch_size is for all the workers together. Raise it, or use fewer.");
}

void CompareJobs(const Job& job, Team& team) {
  if (team.size() == 1) return;
  CompareLines(job.resolved_text, "config", team);
  CompareLines(job.label_map_text, "label map", team);
  const std::string ours = Describe(*job.train_input.index);
  if (const std::string primarys = team.Broadcast(ours, 0); primarys != ours) {
    throw Disagreement(
        team, team.rank(), fmt::format("it has {}, and the primary has {}", ours, primarys),
        "Give every worker all the records, in the same order. They share them out themselves.");
  }
}

void SendBriefing(const Briefing& briefing, Team& team) {
  team.Broadcast(ToText(briefing.record), 0);
  team.Broadcast(briefing.largest_photo ? std::to_string(*briefing.largest_photo) : "", 0);
}

Briefing ReceiveBriefing(Team& team) {
  Briefing briefing = {RunRecordIn(team.Broadcast("", 0), team.cluster().NameOf(0))};
  if (const std::string text = team.Broadcast("", 0); !text.empty())
    briefing.largest_photo = std::stoll(text);
  return briefing;
}

void CompareChoices(RunRecord& record, Team& team) {
  record.other_micro_batches.clear();
  if (team.size() == 1) return;
  const auto choices = [](const RunRecord& one) {
    return fmt::format("seed {} and precision {}", one.seed, Name(one.precision));
  };
  const std::vector<std::string> texts = team.Gather(ToText(record));
  const std::string primarys = choices(RunRecordIn(texts[0], team.cluster().NameOf(0)));
  for (int rank = 1; rank < team.size(); ++rank) {
    const RunRecord other = RunRecordIn(texts[rank], team.cluster().NameOf(rank));
    if (choices(other) != primarys) {
      throw Disagreement(team, rank,
                         fmt::format("it has {}, and the primary has {}", choices(other), primarys),
                         "Give every worker the same --seed and --precision.");
    }
    record.other_micro_batches.push_back(other.micro_batch);
  }
}

void ShareState(TrainingState& state, const Graph& graph, Collectives& team) {
  team.Broadcast(std::as_writable_bytes(std::span(&state.step, 1)), 0);
  team.Broadcast(std::as_writable_bytes(state.weights.span()), 0);
  if (state.averages) team.Broadcast(std::as_writable_bytes(state.averages->span()), 0);
  // The rest of a slot is never used, and costs memory only if it is touched.
  for (const Range range : MovingRanges(graph)) {
    for (Optimizer::Slot& slot : state.optimizer.slots())
      team.Broadcast(std::as_writable_bytes(slot.values.span().subspan(range.begin, range.size())), 0);
  }
}

bool HaveDrifted(const TrainingState& state, Collectives& team) {
  uint64_t ours = 0;
  uint64_t place = 0;
  for (const float weight : state.weights.span()) ours += (++place | 1) * std::bit_cast<uint32_t>(weight);
  uint64_t primarys = ours;
  team.Broadcast(std::as_writable_bytes(std::span(&primarys, 1)), 0);
  double differing = primarys == ours ? 0 : 1;
  team.Sum(std::span(&differing, 1));
  return differing > 0;
}

RunRecord ChoicesFor(int rank, RunRecord primarys, std::optional<int64_t> memory_bytes) {
  primarys.memory_bytes = memory_bytes.value_or(0);
  if (primarys.workers() > rank) primarys.micro_batch = primarys.other_micro_batches[rank - 1];
  return primarys;
}

Findings KeepInStep(TrainingState& state, const Graph& graph, Team& team) {
  if (team.size() == 1 || !HaveDrifted(state, team)) return {};
  ShareState(state, graph, team);
  return {{Severity::kWarning, "workers-drifted", team.cluster().source,
           "the workers' weights had come to differ, and were set to the primary's",
           "Nothing is lost. For a run that repeats exactly, give all the same system."}};
}

std::vector<std::string> PhotosOfAll(const std::vector<std::string>& own, Team& team) {
  std::vector<std::string> photos;
  for (const std::string& text : team.Gather(fmt::to_string(fmt::join(own, std::string(1, '\0'))))) {
    std::istringstream in(text);
    for (std::string photo; std::getline(in, photo, '\0');) photos.push_back(photo);
  }
  if (!team.is_primary()) team.Finish(false);
  return photos;
}

}  // namespace boxwright
