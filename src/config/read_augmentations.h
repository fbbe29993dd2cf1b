#pragma once

#include <vector>

#include "config/section.h"
#include "data/augmentation.h"

namespace boxwright::config {

std::vector<Augmentation> ReadAugmentations(const Section& train_config);

}  // namespace boxwright::config
