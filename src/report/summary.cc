#include <algorithm>
#include <cctype>

#include "base/shell_word.h"
#include "base/text.h"
#include "report/chart.h"
#include "report/sections.h"
#include "report/tags.h"

namespace boxwright::report {
namespace {

// With fewer objects, one more or less moves the figures by several points.
constexpr int64_t kFewObjects = 50;

Html Headline(std::string_view name, std::string_view figure, std::string_view meaning) {
  return Html("<div><dt>{}</dt><dd><b>{}</b>{}</dd></div>", name, figure, meaning);
}

Html MetricHeadline(const Scores& scores, bool (*is_wanted)(std::string_view), std::string_view name,
                    std::string_view meaning) {
  const auto metric = std::ranges::find_if(scores.metrics, is_wanted, &Metric::tag);
  return metric == scores.metrics.end() ? Html() : Headline(name, Figure(metric->value), meaning);
}

Chart ThresholdChart(const Review& review) {
  Chart chart = {.title = "What each threshold gives",
                 .note = "F1 is high only where precision and recall both are.",
                 .x_name = "score threshold",
                 .x_scale = Chart::Scale::kShare,
                 .y_scale = Chart::Scale::kShare,
                 .lines = {{"precision"}, {"recall"}, {"F1"}},
                 .marker = Chart::Marker{ThresholdOf(review.level), "suggested"}};
  for (int level = 1; level < kLevels; ++level) {
    const double x = ThresholdOf(level);
    if (const std::optional<double> precision = review.all.Precision(level))
      chart.lines[0].points.push_back({x, *precision});
    chart.lines[1].points.push_back({x, review.all.Recall(level).value_or(0)});
    chart.lines[2].points.push_back({x, review.all.F1(level)});
  }
  return chart;
}

}  // namespace

Html Headlines(const Scores& scores) {
  const Review& review = scores.review;
  const std::string threshold = fmt::format("at a score threshold of {:.2f}.", ThresholdOf(review.level));
  Html page(
      R"(<dl class="headlines">{}{}{}{}</dl>)",
      MetricHeadline(scores, IsLooseMap, "mAP@.50",
                     "The usual grade of a detector, from 0 to 1. A box counts if it is roughly in place."),
      MetricHeadline(scores, IsStrictMap, "mAP",
                     "A stricter grade, which also rewards boxes that fit exactly."),
      Headline("Recall", Percent(review.all.Recall(review.level)),
               "of the labelled objects are found, " + threshold),
      Headline("Precision", Percent(review.all.Precision(review.level)),
               "of the boxes that it draws are right, " + threshold));
  if (review.all.objects < kFewObjects) {
    page += Html(
        R"(<p class="notice">These figures rest on {}, so they are rough. More test photos would steady them.</p>)",
        Counted(review.all.objects, "labelled object"));
  }
  return page;
}

Html ThresholdAdvice(const Scores& scores, const std::string& model_dir) {
  const Review& review = scores.review;
  if (!review.all.BestLevel()) {
    return Html(R"(<p class="notice">No object is found yet at any threshold, so none can be suggested. )"
                "That is usual early in a run.</p>");
  }
  return Html(
      R"(<div class="columns"><div class="card"><h3>Suggested threshold</h3><b class="big">{0:.2f}</b>)"
      "<p>Each box comes with a score, and the threshold decides which are kept. This one best balances "
      "missed objects against false alarms on the test photos. Lower it to miss less; raise it for fewer "
      "false alarms.</p><p>To use it on your own photos:</p>"
      "<pre><code>boxwright detect <span>--model_dir {1}</span> <span>--min_score {0:.2f}</span> "
      "PHOTOS</code></pre></div>{2}</div>",
      ThresholdOf(review.level), ShellWord(model_dir), Draw(ThresholdChart(review)));
}

Html AllMetrics(const Scores& scores) {
  Html rows;
  for (const Metric& metric : scores.metrics) {
    // There may be thousands, and the classes have their own table.
    if (!metric.tag.contains("PerformanceByCategory/"))
      rows += Html("<tr><th>{}</th><td>{}</td></tr>", metric.tag, Figure(metric.value));
  }
  return Html(R"(<details class="card"><summary>As TensorBoard names them</summary>)"
              R"(<div class="scroll"><table>{}</table></div></details>)",
              rows);
}

}  // namespace boxwright::report
