#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cloud/field.h"

// What a pool's machines run.
namespace boxwright::cloud {

// Its containerSpec or pythonPackageSpec.
const Field& ProgramOf(const Field& pool);

// If the pool runs Boxwright's train or eval, or the original's trainer, this gives it a containerSpec whose
// args start with our command, and returns true. What it changes or cannot tell is added to `findings`.
bool AdoptProgram(Field& pool, Findings& findings);

// The last value that these args give a flag, in either spelling, under the flag's name.
Field FlagValue(const Field& args, std::string_view flag);
void RemoveFlag(Field& args, std::string_view flag);

// The args with $(NAME) replaced as the service will: by the pool's env, and by the variables that a
// baseOutputDirectory sets.
Field ExpandedArgs(const Field& job, const Field& pool);

}  // namespace boxwright::cloud
