#pragma once

#include <string>
#include <string_view>

#include "export/calibration.h"
#include "export/inference.h"

namespace boxwright::exporting {

// As the original's export_tflite_graph_tf2.py has them.
struct TfliteOptions {
  int max_detections = 10;
  bool use_regular_nms = false;
};

// The bytes of a TFLite file, for an SSD with a fixed size. It is in int8 if there is a calibration.
std::string TfliteFile(const Inference& inference, const TfliteOptions& options,
                       const Calibration* calibration, std::string_view labels);

}  // namespace boxwright::exporting
