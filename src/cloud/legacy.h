#pragma once

#include "cloud/field.h"

namespace boxwright::cloud {

// The CustomJob that does what a job of the retired AI Platform asked for, as far as Vertex AI and Boxwright
// can. What had to change is added to `findings`. Its values keep their places in the old file.
Field ConvertLegacy(const Field& legacy, Findings& findings);

}  // namespace boxwright::cloud
