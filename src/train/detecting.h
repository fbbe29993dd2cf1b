#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/observer.h"
#include "config/job.h"
#include "imaging/image.h"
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

// A model that is ready for photos. It calls `take` for each, in order, by the next Flush. One that cannot be
// read is reported as an error, and the rest go on. The job, the options and the observer must outlive it.
class Detecting {
 public:
  Detecting(const Job& job, const DetectOptions& options, Observer& observer,
            std::function<void(const PhotoResult&)> take);
  ~Detecting();

  void Add(const std::string& path);
  // Not to be drawn.
  void Add(Image image);
  void Flush();

 private:
  class Queue;
  std::unique_ptr<Queue> queue_;
};

// For the options' paths.
void Detect(const Job& job, const DetectOptions& options, Observer& observer,
            const std::function<void(const PhotoResult&)>& take);

}  // namespace boxwright
