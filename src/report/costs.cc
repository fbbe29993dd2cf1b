#include <algorithm>
#include <numeric>

#include "base/arithmetic.h"
#include "base/text.h"
#include "report/sections.h"

namespace boxwright::report {
namespace {

// In the order of Activity.
constexpr std::array<std::string_view, kActivities> kActivityNames = {"Reading photos", "Training", "Scoring",
                                                                      "Saving", "Starting, and the rest"};

Html Row(std::string_view name, double share, std::string_view figure) {
  return Html("<tr><th>{}</th><td>{}</td><td>{}</td></tr>", name, Meter(share), figure);
}

Html Card(std::string_view title, std::string_view headline, const Html& note, const Html& rows) {
  return Html(
      R"(<div class="card"><h3>{}</h3><b class="big">{}</b><p>{}</p><table class="costs">{}</table></div>)",
      title, headline, note, rows);
}

Html Time(const Costs& costs) {
  const double total = std::accumulate(costs.seconds.begin(), costs.seconds.end(), 0.0);
  Html rows;
  for (int i = 0; i < kActivities; ++i) {
    const double seconds = costs.seconds[i];
    if (seconds > 0)
      rows += Row(kActivityNames[i], seconds / total, seconds < 0.01 ? "<0.01 s" : Duration(seconds));
  }
  Html note("For {} {}, over all starts of the run.", Grouped(costs.step - costs.untimed_steps),
            costs.step - costs.untimed_steps == 1 ? "step" : "steps");
  if (costs.untimed_steps > 0) note += Html(" Another {} were not timed.", Grouped(costs.untimed_steps));
  return Card("Time", Duration(total), note, rows);
}

std::string Mebibytes(int64_t bytes) { return Grouped(MibNeeded(bytes)) + " MiB"; }

Html Memory(const Costs& costs) {
  int64_t most = costs.forecast_bytes;
  for (const Costs::Part& part : costs.memory) most = std::max(most, part.bytes);
  Html rows;
  for (const auto& [name, bytes] : costs.memory) {
    if (bytes > 0)
      rows += Row(name, static_cast<double>(bytes) / static_cast<double>(most), Mebibytes(bytes));
  }
  return Card("Memory", Mebibytes(costs.peak_bytes),
              Html("The real peak. The plan was {} of the {} allowed, in these parts.",
                   Mebibytes(costs.forecast_bytes), Mebibytes(costs.allowed_bytes)),
              rows);
}

}  // namespace

Html TimeAndMemory(const Costs& costs) {
  return Html(R"(<div class="columns">{}{}</div>)", Time(costs), Memory(costs));
}

}  // namespace boxwright::report
