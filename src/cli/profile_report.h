#pragma once

#include <string>

#include "cpu/profile.h"

namespace boxwright::cli {

// A table of the phases, and one of the slowest layers.
std::string ProfileReport(const cpu::Profile& profile);

}  // namespace boxwright::cli
