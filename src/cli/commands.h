#pragma once

#include <span>
#include <string>

namespace boxwright::cli {

// Runs the command that the words after the program's name ask for, and returns the exit status.
int RunCommand(std::span<const std::string> words);

}  // namespace boxwright::cli
