#include <algorithm>
#include <functional>

#include "base/text.h"
#include "report/chart.h"
#include "report/sections.h"

namespace boxwright::report {
namespace {

constexpr size_t kMostRows = 200;
constexpr size_t kMostLines = 8;

// Precision against recall, as the threshold falls.
std::vector<Point> Tradeoff(const Counts& counts) {
  std::vector<Point> points;
  for (int level = kLevels - 1; level > 0 && counts.objects > 0; --level) {
    const std::optional<double> precision = counts.Precision(level);
    if (!precision) continue;
    if (points.empty()) points.push_back({0, *precision});
    points.push_back({counts.Recall(level).value(), *precision});
  }
  return points;
}

Html ShareCell(std::optional<double> share) {
  return Html("<td>{}{}</td>", Meter(share.value_or(0)), Percent(share));
}

Html Row(const Scores& scores, const CocoClassScores& one) {
  const Counts& counts = scores.review.classes.at(one.class_id);
  const std::string& name = scores.names.at(one.class_id);
  const int level = scores.review.level;
  const std::optional<int> best = counts.BestLevel();
  return Html(
      "<tr><th title=\"{}\">{}</th><td>{}</td>{}{}<td>{}</td><td>{}</td><td>{}</td><td>{}</td></tr>\n",
      Shown(name), Name(name), Grouped(counts.objects), ShareCell(counts.Precision(level)),
      ShareCell(counts.Recall(level)), Figure(one.average_precision_50), Figure(one.average_precision),
      best ? fmt::format("{:.2f}", ThresholdOf(*best)) : "–", Sparkline(Tradeoff(counts)));
}

Html Table(const Scores& scores, std::vector<CocoClassScores> classes) {
  // A class without objects has no figure, and comes last.
  std::ranges::stable_sort(classes, {},
                           [](const CocoClassScores& one) { return one.average_precision_50.value_or(2); });
  const size_t shown = std::min(classes.size(), kMostRows);
  Html rows;
  for (size_t i = 0; i < shown; ++i) rows += Row(scores, classes[i]);
  Html rest;
  if (const size_t left_out = scores.per_class.size() - shown; left_out > 0) {
    rest = Html(
        "<p>This leaves out {} that did better, or had neither objects nor boxes. "
        "<code>boxwright eval</code> prints all.</p>",
        Counted(static_cast<int64_t>(left_out), "class", "classes"));
  }
  return Html(
      R"(<div class="card"><div class="scroll"><table class="classes"><thead><tr><th>Class</th>)"
      "<th>Objects</th><th>Precision</th><th>Recall</th><th>AP@.50</th><th>AP</th><th>Best threshold</th>"
      "<th>Curve</th></tr></thead><tbody>{}</tbody></table></div>{}</div>",
      rows, rest);
}

Chart TradeoffChart(const Scores& scores, std::vector<CocoClassScores> classes) {
  Chart chart = {
      .title = "Precision against recall",
      .note = "A line runs from a high threshold to a low one. The nearer to the top right, the better.",
      .x_name = "recall",
      .x_scale = Chart::Scale::kShare,
      .y_scale = Chart::Scale::kShare};
  if (classes.size() > kMostLines) {
    std::ranges::stable_sort(classes, std::greater(), &CocoClassScores::boxes);
    classes.resize(kMostLines);
    chart.note += fmt::format(" These are the {} commonest classes.", kMostLines);
  }
  for (const CocoClassScores& one : classes)
    chart.lines.push_back({scores.names.at(one.class_id), Tradeoff(scores.review.classes.at(one.class_id))});
  return chart;
}

}  // namespace

Html ClassFigures(const Scores& scores) {
  std::vector<CocoClassScores> classes = scores.per_class;
  std::erase_if(classes,
                [&](const CocoClassScores& one) { return !scores.review.classes.contains(one.class_id); });
  if (classes.empty()) return {};
  return Html(
      "<p>The weakest come first. Precision and recall are at a threshold of {:.2f}. AP sums up a class's "
      "curve in one figure, and mAP is its mean over the classes.</p>{}{}",
      ThresholdOf(scores.review.level), Table(scores, classes), Draw(TradeoffChart(scores, classes)));
}

}  // namespace boxwright::report
