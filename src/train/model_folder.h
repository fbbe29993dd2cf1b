#pragma once

#include <string>

#include "config/job.h"

namespace boxwright {

// Copies the resolved config and the label map into a model folder. If files of the user's already have their
// names, or the run was started from that very config, the copies go into a subfolder.
void SaveJobFiles(const Job& job, const std::string& config_path, const std::string& model_dir);

// Whether SaveJobFiles has written there.
bool HasJobFiles(const std::string& model_dir);

// Compares a job with the copies that training left in a folder, if it left any. Gives warnings, and throws
// label-map-changed if a class now has another id, under which the weights would be misread.
Findings CompareWithRun(const Job& job, const std::string& model_dir);

// The config to use for a folder's checkpoints.
std::string ConfigOfModel(const std::string& model_dir);

}  // namespace boxwright
