#pragma once

#include <functional>
#include <span>
#include <string>

#include "base/error.h"

namespace boxwright::cli {

// Runs the command that the words after the program's name ask for, and returns the exit status.
int RunCommand(std::span<const std::string> words);

// A program that runs commands within its own process. It keeps its signals and its standard output.
struct Caller {
  bool is_quiet = false;
  std::function<bool()> should_stop;
  std::function<void(const std::string& json)> after_step;
};

struct Answer {
  std::string json;  // What --json would print.
  Findings findings;
};

Answer RunFor(const Caller& caller, std::span<const std::string> words);

}  // namespace boxwright::cli
