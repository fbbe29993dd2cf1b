#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/observer.h"
#include "config/job.h"
#include "train/rig.h"

namespace boxwright {

struct DetectOptions {
  std::string model_dir;
  std::vector<std::string> paths;  // Photos, and folders of photos.
  float min_score = 0.3F;
  std::optional<std::string> out;  // A folder for the photos with their boxes drawn.
  MachineOptions machine;
  std::optional<std::string> checkpoint;  // As for ChooseCheckpoint.
};

struct PhotoResult {
  std::string path;
  Size size;  // Upright.
  std::vector<Detection> detections;
  std::optional<std::string> drawn;
};

// Calls `take` for each photo, in order. One that cannot be read is reported as an error, and the rest go on.
void Detect(const Job& job, const DetectOptions& options, Observer& observer,
            const std::function<void(const PhotoResult&)>& take);

}  // namespace boxwright
