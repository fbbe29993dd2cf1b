#pragma once

#include <string>

#include "export/export.h"

namespace boxwright::cli {

// For each format, a Python program that runs it on photo.jpg.
std::string ExportExamples(const ExportOptions& options);

}  // namespace boxwright::cli
