#pragma once

#include <string>
#include <string_view>

#include "detection/data_set_summary.h"
#include "engine/evaluator.h"
#include "train/detecting.h"

// Results as people read them.
namespace boxwright::cli {

using Row = std::vector<std::string>;

// The first column is aligned left, and the others right.
std::string Table(const std::vector<Row>& rows);
// Without the control characters by which a name from a file could command the terminal.
std::string Printable(std::string_view text);

// "1 error, 2 warnings. ..."
std::string Verdict(const Findings& findings, std::string_view if_sound = "The job can be trained.");
std::string DataSetTable(const std::vector<DataSetSummary>& data_sets);
std::string EvaluationTables(const Evaluation& evaluation, const LabelMap& labels);
std::string DetectionLines(const PhotoResult& result, const LabelMap& labels);

}  // namespace boxwright::cli
