#pragma once

#include <memory>

#include "models/detectors/detector.h"

namespace boxwright {

std::unique_ptr<Detector> MakeFasterRcnn(const FasterRcnnSettings& settings, int classes, int labels_per_box);

}  // namespace boxwright
