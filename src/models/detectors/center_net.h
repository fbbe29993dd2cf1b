#pragma once

#include <memory>

#include "models/detectors/detector.h"

namespace boxwright {

std::unique_ptr<Detector> MakeCenterNet(CenterNetSettings settings, int classes);

}  // namespace boxwright
