#pragma once

#include <string>
#include <string_view>

#include "report/report.h"

namespace boxwright::report {

// How every page starts, by which it is told from a file of the user's.
inline constexpr std::string_view kPageStart =
    "<!doctype html>\n<!-- Boxwright writes this file anew at each evaluation. -->\n";

// One HTML file that needs nothing else and runs no script.
std::string Page(const Report& report);

}  // namespace boxwright::report
