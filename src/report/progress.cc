#include <algorithm>

#include "report/chart.h"
#include "report/sections.h"
#include "report/tags.h"

namespace boxwright::report {
namespace {

std::vector<Point> PointsOf(const Curves& curves, std::string_view tag) {
  const auto curve = curves.find(std::string(tag));
  return curve == curves.end() ? std::vector<Point>() : curve->second;
}

Chart ScoreChart(const History& history) {
  Chart chart = {.title = "Score on the test photos",
                 .note = "Higher is better. While it still climbs, more training will help.",
                 .y_scale = Chart::Scale::kShare};
  for (const auto& [tag, points] : history.scoring) {
    if (tag == kTotalLoss) continue;
    const std::string rules = tag.starts_with("DetectionBoxes_") ? "" : ", " + tag.substr(0, tag.find('_'));
    chart.lines.insert(IsLooseMap(tag) ? chart.lines.begin() : chart.lines.end(),
                       {(IsLooseMap(tag) ? "mAP@.50" : "mAP") + rules, points, true});
  }
  return chart;
}

Chart LossChart(const History& history) {
  return {
      .title = "Loss",
      .note =
          "Lower is better. If it falls on the training photos but rises on the test photos, the model is "
          "learning them by heart.",
      .lines = {{"training photos", PointsOf(history.training, kTotalLoss)},
                {"test photos", PointsOf(history.scoring, kTotalLoss), true}}};
}

Chart PartsChart(const History& history) {
  Chart chart = {.title = "Parts of the training loss",
                 .note = "Classification is what an object is; localization, where."};
  for (const auto& [tag, points] : history.training) {
    if (!tag.starts_with(kLossPrefix) || tag == kTotalLoss) continue;
    std::string name = tag.substr(kLossPrefix.size());
    name = name.substr(0, name.rfind("_loss"));
    std::ranges::replace(name, '_', ' ');
    chart.lines.push_back({name, points});
  }
  return chart;
}

Chart RateChart(const History& history) {
  return {.title = "Learning rate",
          .note = "How far each step moves the weights.",
          .y_scale = Chart::Scale::kLinear,
          .lines = {{"learning rate", PointsOf(history.training, kLearningRate)}}};
}

}  // namespace

Html ProgressCharts(const Report& report) {
  Html charts;
  for (const auto make : {ScoreChart, LossChart, PartsChart, RateChart}) {
    Chart chart = make(report.history);
    chart.x_name = "step";
    if (report.scores)
      chart.marker = {static_cast<double>(report.scores->step), "step " + Grouped(report.scores->step)};
    charts += Draw(chart);
  }
  Html page;
  if (!report.history.is_whole)
    page +=
        Html(R"(<p class="notice">The event files took too long to read, so these curves end early.</p>)");
  if (!charts.empty()) page += Html(R"(<div class="columns">{}</div>)", charts);
  return page;
}

}  // namespace boxwright::report
