#pragma once

#include <functional>
#include <string>

#include "cli/arguments.h"
#include "cli/console.h"
#include "cli/json.h"

namespace boxwright::cli {

// check --job, plan --job and submit. The document is filled as far as the command gets.
// Returns the job's model folder.
std::string RunCloudCommand(const Arguments& arguments, Console& console, Json& document,
                            const std::function<void(const std::string&)>& print);

}  // namespace boxwright::cli
