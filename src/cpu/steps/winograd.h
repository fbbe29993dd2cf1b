#pragma once

#include <memory>
#include <optional>

#include "cpu/step.h"

namespace boxwright::cpu {

// The tile of outputs with which Winograd's method is cheapest; none if the direct method is cheaper still.
std::optional<Size> WinogradTile(const Window& window, const StepParts& parts);

std::unique_ptr<Step> MakeWinogradConv(const op::Conv& op, Size tile, StepParts parts);

}  // namespace boxwright::cpu
