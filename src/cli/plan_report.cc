#include "cli/plan_report.h"

#include <fmt/format.h>

#include <cmath>

#include "base/arithmetic.h"
#include "base/text.h"
#include "cli/text.h"

namespace boxwright::cli {
namespace {

std::vector<std::pair<const char*, int64_t>> Parts(const MemoryUse& use) {
  return {{"program", use.program},         {"weights", use.weights}, {"optimizer", use.optimizer},
          {"activations", use.activations}, {"input", use.input},     {"evaluation", use.evaluation}};
}

std::string MemoryTable(const Plan& plan) {
  const MemoryPlan& memory = plan.forecast.memory;
  std::vector<Row> rows = {{plan.workers > 1 ? "Memory of each worker" : "Memory", "MiB"}};
  for (const auto& [name, bytes] : Parts(memory.use)) {
    if (bytes > 0) rows.push_back({fmt::format("  {}", name), std::to_string(MibNeeded(bytes))});
  }
  if (memory.use.evaluation > 0) rows.back().front() += ", in place of the last two";
  rows.push_back({"  peak", std::to_string(MibNeeded(memory.use.peak()))});
  rows.push_back({"  allowed", std::to_string(memory.budget >> 20)});
  if (memory.use.gpu > 0) rows.push_back({"  on the GPU", std::to_string(MibNeeded(memory.use.gpu))});
  std::string text = Table(rows);
  if (memory.pass.images < DivideUp(plan.batch_size, plan.workers))
    text += fmt::format("To fit, the batch of {} is run {} at a time.\n", plan.batch_size,
                        Counted(memory.pass.images, "image"));
  if (memory.pass.recomputed > 0)
    text += fmt::format("To fit, activations are recomputed, for {:.0f}% more work.\n",
                        std::ceil(100 * memory.pass.recomputed));
  return text;
}

std::string TimeTable(const Plan& plan) {
  const TimeForecast& time = plan.forecast.time;
  std::vector<Row> rows = {
      {fmt::format("Time on {}{}, in {}", plan.workers > 1 ? fmt::format("{} workers of ", plan.workers) : "",
                   Counted(plan.threads, "thread"), Name(plan.precision)),
       ""},
      {"  a step of " + Counted(plan.batch_size, "image"), Duration(time.step)},
      {"  an epoch of " + Counted(plan.records, "photo"), Duration(time.epoch)}};
  if (time.evaluation > 0) rows.push_back({"  an evaluation", Duration(time.evaluation)});
  if (!time.total) return Table(rows) + "The run has no num_steps, so it goes on until it is stopped.\n";
  rows.push_back(
      {fmt::format("  {} and {}", Counted(time.steps, "step"), Counted(time.evaluations, "evaluation")),
       Duration(*time.total)});
  return Table(rows) + fmt::format("Started now, it ends about {}.\n", ClockTimeIn(*time.total));
}

std::string AlternativesTable(const Plan& plan) {
  std::vector<Row> rows = {{"What would help, as estimated", "step", "run", "MiB"}};
  for (const auto& [change, forecast] : plan.alternatives) {
    rows.push_back({"  " + change, Duration(forecast.time.step),
                    forecast.time.total ? Duration(*forecast.time.total) : "n/a",
                    std::to_string(MibNeeded(forecast.memory.use.peak()))});
  }
  return Table(rows);
}

Json ToJson(const Forecast& forecast) {
  return {{"peak_memory_mib", MibNeeded(forecast.memory.use.peak())},
          {"gpu_memory_mib", MibNeeded(forecast.memory.use.gpu)},
          {"micro_batch", forecast.memory.pass.images},
          {"seconds_per_step", forecast.time.step},
          {"total_seconds", OrNull(forecast.time.total)}};
}

}  // namespace

std::string PlanTables(const Plan& plan) {
  std::string text;
  if (const std::optional<CloudWorkers>& cloud = plan.cloud) {
    text = fmt::format(
        "This is an estimate for {}, with {} vCPUs and {:.4g} GiB, from the speed of this machine's "
        "cores.\n",
        cloud->machine.type, cloud->machine.vcpus,
        static_cast<double>(cloud->machine.memory_bytes) / (1 << 30));
    if (cloud->gpu)
      text += fmt::format("The memory is that with its {}, but the times are those without it.\n",
                          cloud->gpu->type);
    text += "\n";
  }
  text += MemoryTable(plan) + "\n" + TimeTable(plan);
  return plan.alternatives.empty() ? text : text + "\n" + AlternativesTable(plan);
}

Json ToJson(const Plan& plan) {
  const auto& [memory, time] = plan.forecast;
  Json json = ToJson(plan.forecast);
  for (const auto& [name, bytes] : Parts(memory.use)) json["memory_mib"][name] = MibNeeded(bytes);
  json.update({{"allowed_memory_mib", memory.budget >> 20},
               {"recomputed_share", memory.pass.recomputed},
               {"seconds_per_epoch", time.epoch},
               {"seconds_per_evaluation", time.evaluation},
               {"steps", time.steps},
               {"evaluations", time.evaluations},
               {"workers", plan.workers},
               {"threads", plan.threads},
               {"precision", Name(plan.precision)},
               {"estimate_for", plan.cloud ? Json(plan.cloud->machine.type) : Json()},
               {"alternatives", Json::array()}});
  for (const auto& [change, forecast] : plan.alternatives) {
    json["alternatives"].push_back({{"change", change}});
    json["alternatives"].back().update(ToJson(forecast));
  }
  return json;
}

}  // namespace boxwright::cli
