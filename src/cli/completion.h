#pragma once

#include <map>
#include <string>
#include <vector>

namespace boxwright::cli {

// A script that makes bash, zsh or fish complete the commands and their flags, and else the names of files.
std::string CompletionScript(const std::string& shell,
                             const std::map<std::string, std::vector<std::string>>& flags);

}  // namespace boxwright::cli
