#include "cli/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <vector>

#include "base/text.h"

namespace boxwright::cli {
std::string Table(const std::vector<Row>& rows) {
  std::vector<size_t> widths(rows.front().size());
  const auto characters = [](const std::string& text) {
    return static_cast<size_t>(std::ranges::count_if(text, [](char c) { return (c & 0xC0) != 0x80; }));
  };
  for (const Row& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], characters(row[i]));
  }
  std::string text;
  for (const Row& row : rows) {
    text += fmt::format("{:<{}}", row[0], widths[0]);
    for (size_t i = 1; i < row.size(); ++i) text += fmt::format("  {:>{}}", row[i], widths[i]);
    text += '\n';
  }
  return text;
}

std::string Printable(std::string_view text) {
  std::string printable(text);
  std::ranges::replace_if(
      printable, [](unsigned char c) { return (c < ' ' && c != '\n') || c == 0x7F; }, '?');
  return printable;
}

std::string Verdict(const Findings& findings, std::string_view if_sound) {
  const int64_t errors = std::ranges::count(findings, Severity::kError, &Finding::severity);
  const int64_t warnings = std::ranges::count(findings, Severity::kWarning, &Finding::severity);
  return fmt::format("{}, {}. {}\n", Counted(errors, "error"), Counted(warnings, "warning"),
                     errors > 0 ? "Mend the errors, and run this again." : if_sound);
}

std::string DataSetTable(const std::vector<DataSetSummary>& data_sets) {
  if (data_sets.empty()) return "";
  std::vector<Row> rows = {{""}, {"photos"}, {"boxes"}};
  std::map<std::string, size_t> class_rows;
  for (size_t column = 1; column <= data_sets.size(); ++column) {
    const DataSetSummary& set = data_sets[column - 1];
    rows[0].push_back(set.name);
    rows[1].push_back(std::to_string(set.images));
    rows[2].push_back(std::to_string(set.boxes));
    for (const auto& [name, boxes] : set.boxes_per_class) {
      const auto [row, is_new] = class_rows.try_emplace(name, rows.size());
      if (is_new) rows.emplace_back(data_sets.size() + 1, "0").front() = "  " + Shown(name);
      rows[row->second][column] = std::to_string(boxes);
    }
  }
  return Table(rows);
}

std::string EvaluationTables(const Evaluation& evaluation, const LabelMap& labels) {
  std::vector<Row> figures;
  figures.reserve(evaluation.metrics.size());
  for (const Metric& metric : evaluation.metrics) figures.push_back({metric.tag, Figure(metric.value)});
  std::vector<Row> classes = {{"class", "boxes", "AP", "AP@.50", "AR@100"}};
  for (const CocoClassScores& scores : evaluation.per_class) {
    classes.push_back({labels.NameOf(scores.class_id), std::to_string(scores.boxes),
                       Figure(scores.average_precision), Figure(scores.average_precision_50),
                       Figure(scores.average_recall_100)});
  }
  return Table(figures) + "\n" + Table(classes);
}

std::string DetectionLines(const PhotoResult& result, const LabelMap& labels) {
  std::string text = fmt::format("{}: {} found\n", result.path, result.detections.size());
  for (const Detection& found : result.detections) {
    const Box box = ToPixels(found.box, result.size);
    text += fmt::format("  {:.2f} {}  top {:.0f}, left {:.0f}, bottom {:.0f}, right {:.0f}\n", found.score,
                        labels.NameOf(found.class_id), box.ymin, box.xmin, box.ymax, box.xmax);
  }
  return text;
}

}  // namespace boxwright::cli
