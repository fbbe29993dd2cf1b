#pragma once

#include <string>

#include "report/html.h"
#include "report/report.h"

// The bodies of the page's sections. One that has nothing to show is empty.
namespace boxwright::report {

Html Headlines(const Scores& scores);
Html ThresholdAdvice(const Scores& scores, const std::string& model_dir);
Html ProgressCharts(const Report& report);
Html ClassFigures(const Scores& scores);
Html ConfusionMatrix(const Scores& scores);
Html WorstPhotos(const Scores& scores);
Html TimeAndMemory(const Costs& costs);
Html AllMetrics(const Scores& scores);

}  // namespace boxwright::report
