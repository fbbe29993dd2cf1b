#pragma once

#include <string>
#include <string_view>

#include "cpu/device.h"
#include "train/detecting.h"

// Results as people read them.
namespace boxwright::cli {

// Without the control characters by which a name from a file could command the terminal.
std::string Printable(std::string_view text);
// "45 s", "12 min", "3 h 20 min", "2 d 5 h".
std::string Duration(double seconds);

std::string EvaluationLine(int64_t step, const Evaluation& evaluation);
std::string EvaluationTables(const Evaluation& evaluation, const LabelMap& labels);
std::string DetectionLines(const PhotoResult& result, const LabelMap& labels);
std::string ProfileTable(const cpu::Profile& profile);

}  // namespace boxwright::cli
