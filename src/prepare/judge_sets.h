#pragma once

#include <vector>

#include "prepare/record_sets.h"

// Whether the photos that are about to be written can teach a detector, and score it.
namespace boxwright {

void JudgeContent(const DataSource& source, const std::vector<SoundPhoto>& photos, const LabelMap& labels,
                  Tally& faults);
void JudgeSplit(const RecordSet& train, const RecordSet& held, const std::vector<RecordClass>& classes,
                Tally& faults);

}  // namespace boxwright
