#pragma once

#include <string>
#include <vector>

#include "base/tally.h"
#include "data/input_settings.h"
#include "detection/box.h"
#include "formats/example.h"

namespace boxwright {

// A record's objects, without those that cannot be used. A class outside 1..num_classes becomes 0.
// Throws class-missing. Other faults go to `faults`, if it is given.
std::vector<Object> ReadObjects(const Example& example, const InputSettings& settings,
                                const std::string& where, Tally* faults = nullptr);

// The classes of the record's image-level labels.
std::vector<int> ReadVerifiedClasses(const Example& example, const InputSettings& settings);

}  // namespace boxwright
