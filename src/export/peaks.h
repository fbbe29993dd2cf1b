#pragma once

#include "export/program.h"

namespace boxwright::exporting {

struct CenterTensors {
  Size size;  // Of the maps.
  int classes = 1;
  Tensor scores, sizes, offsets;
  Tensor window;  // The photo, in cells.
};

// As op::Peaks.
Tensor WritePeaks(const CenterTensors& maps, const PeakSettings& settings, Program& program);

}  // namespace boxwright::exporting
