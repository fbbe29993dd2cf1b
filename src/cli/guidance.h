#pragma once

#include <string>
#include <string_view>

#include "cli/arguments.h"

// What tells a newcomer the way: examples for the help, and the command to run next.
namespace boxwright::cli {

// For "" they are those of the whole program.
std::string ExamplesOf(const std::string& command);

// For a command that has ended well.
std::string NextStep(const Arguments& arguments);
std::string NextCloudStep(const Arguments& arguments, const std::string& model_dir);

}  // namespace boxwright::cli
