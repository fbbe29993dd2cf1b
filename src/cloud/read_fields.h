#pragma once

#include <string>

#include "cloud/field.h"

namespace boxwright::cloud {

// Reads YAML or JSON into a block that has either `jobSpec` or `trainingInput`, whichever of their shapes the
// text has. Names become camelCase. Throws job-file, job-field, job-value and job-template, all at once.
Field ReadFields(const std::string& path, std::string text);

// The error for a value that a script was to fill in, if it is one.
Findings FindPlaceholder(const Field& value);

}  // namespace boxwright::cloud
