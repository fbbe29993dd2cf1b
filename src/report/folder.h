#pragma once

#include <optional>
#include <string>

#include "report/report.h"

// The page in a model folder, and the hidden files beside it. They keep what the event files lack, so that
// `eval` does not lose what training took, nor training the evaluation before it.
namespace boxwright::report {

void Keep(const Scores& scores, const std::string& model_dir);
void Keep(const Costs& costs, const std::string& model_dir);
// None if there is no such file, or it cannot be read.
std::optional<Scores> KeptScores(const std::string& model_dir);
std::optional<Costs> KeptCosts(const std::string& model_dir);
void RemoveKept(const std::string& model_dir);

// Writes report.html, or boxwright-report.html if that is a file of the user's, and returns its path.
std::string WritePage(const Report& report, const std::string& model_dir);

}  // namespace boxwright::report
