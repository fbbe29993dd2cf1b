#include "report/page.h"

#include "base/text.h"
#include "report/sections.h"
#include "report/style.h"
#include "storage/system/path.h"

namespace boxwright::report {
namespace {

// Nothing can be fetched or run, whatever the page should come to hold.
constexpr std::string_view kHead = R"(<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy"
 content="default-src 'none'; img-src data:; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
)";

Html Provenance(const Report& report) {
  Html words;
  if (const std::optional<Scores>& scores = report.scores) {
    words += Html(
        "The figures are of <b>step {}</b> ({}), scored on {}. ", Grouped(scores->step),
        scores->checkpoint.empty() ? Html("not saved as a checkpoint") : Name(BaseName(scores->checkpoint)),
        Counted(scores->photos, "test photo"));
  }
  if (const std::optional<Costs>& costs = report.costs) {
    if (costs->last_step > 0 && costs->step >= costs->last_step) {
      words += Html("Training finished at step {}.", Grouped(costs->step));
    } else {
      words += Html("Training had reached step {}{}.", Grouped(costs->step),
                    costs->last_step > 0 ? " of " + Grouped(costs->last_step) : "");
    }
  }
  return words;
}

Html Body(const Report& report) {
  const Html progress = Section("progress", "How training went", ProgressCharts(report));
  const Html costs =
      Section("costs", "Time and memory", report.costs ? TimeAndMemory(*report.costs) : Html());
  if (!report.scores) {
    return Html(
        R"(<p class="notice">There is no evaluation to show yet. <code>boxwright eval</code> scores the )"
        "model on the config's test photos, and adds its figures and mistakes to this page.</p>{}{}",
        progress, costs);
  }
  const Scores& scores = *report.scores;
  return Html("{}{}{}{}{}{}{}{}", Headlines(scores), progress,
              Section("threshold", "Which boxes to keep", ThresholdAdvice(scores, report.model_dir)),
              Section("classes", "Class by class", ClassFigures(scores)),
              Section("confusion", "What is taken for what", ConfusionMatrix(scores)),
              Section("mistakes", "The worst mistakes", WorstPhotos(scores)), costs,
              Section("metrics", "All figures", AllMetrics(scores)));
}

}  // namespace

std::string Page(const Report& report) {
  const Html rest(
      "<title>{0} · Boxwright</title></head>\n<body><main><header><p>Boxwright report</p>"
      "<h1>{1}</h1><p>{2}</p></header>\n{3}</main></body></html>\n",
      report.model_dir, Name(report.model_dir), Provenance(report), Body(report));
  return fmt::format("{}{}<style>{}</style>\n{}", kPageStart, kHead, kStyle, rest.markup());
}

}  // namespace boxwright::report
