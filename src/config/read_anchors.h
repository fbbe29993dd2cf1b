#pragma once

#include <optional>

#include "config/section.h"
#include "detection/anchors.h"
#include "detection/box_coder.h"
#include "detection/matcher.h"

namespace boxwright::config {

// None if the generator is refused.
std::optional<AnchorSettings> ReadSsdAnchors(const Section& generator);
GridAnchors ReadGridAnchors(const Section& generator);
MultiscaleAnchors ReadPyramidAnchors(const Section& generator);
BoxCoder ReadBoxCoder(const Section& section);
MatcherSettings ReadMatcher(const Section& section);

}  // namespace boxwright::config
