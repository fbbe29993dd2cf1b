#pragma once

#include <map>
#include <optional>

#include "base/observer.h"
#include "data/input_settings.h"
#include "export/inference.h"
#include "train/rig.h"

namespace boxwright::exporting {

struct Extremes {
  float least = 0;
  float most = 0;
};

using Calibration = std::map<Value, Extremes>;

// The span that int8 should cover for each image of the inference, from some of the reader's photos. None if
// it was stopped.
std::optional<Calibration> Calibrate(const Inference& inference, std::span<const float> weights,
                                     InputSettings input, Rig& rig, Observer& observer);

}  // namespace boxwright::exporting
