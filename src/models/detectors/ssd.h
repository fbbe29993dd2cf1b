#pragma once

#include <memory>

#include "models/detectors/detector.h"

namespace boxwright {

std::unique_ptr<Detector> MakeSsd(const SsdSettings& settings, int classes, int labels_per_box);

}  // namespace boxwright
