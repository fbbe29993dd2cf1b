#pragma once

#include "cloud/field.h"

namespace boxwright::cloud {

// The region that a job is to run in: `named` if that is not absent, else that of the reservation, key or
// TensorBoard that the job uses, else gcloud's variable, else the default of Google's clients.
Field ChooseRegion(const Field& job, const Field& named);

// A region without errors is safe to put into a host's name.
Findings JudgeRegion(const Field& job, const Field& region);

}  // namespace boxwright::cloud
