#pragma once

#include <memory>
#include <span>
#include <vector>

#include "base/thread_pool.h"
#include "graph/executor.h"
#include "models/detectors/stage.h"
#include "models/network.h"
#include "models/settings.h"

namespace boxwright {

enum class Task {
  kTrain,     // Losses.
  kEvaluate,  // Losses and detections.
  kDetect,    // Detections.
};

// A batch as a detector sees it.
struct Images {
  Size size;  // Padding included.
  std::span<const float> pixels;
  std::vector<Size> true_sizes;
  std::vector<std::span<const Object>> objects;  // Relative to the padded image.
  int64_t first = 0;                             // See Batch.

  int64_t count() const { return std::ssize(true_sizes); }
};

// What a forward pass gives. It also holds what was fed, so keep it until the pass ends.
struct Outcome {
  // Sums that are still to be divided by the whole batch's `weight`, or by 1 if that is less.
  // So a batch may be run in parts.
  std::vector<Loss> losses;
  double weight = 0;
  std::vector<std::vector<Detection>> detections;  // For each image, relative to its unpadded part.

  std::vector<StageTargets> targets;  // For each stage.
  Pages padded_pixels;
  std::vector<Box> windows;
  std::vector<Box> proposals;
  Pages center_targets;

  // Adds those of another part of the batch, and their weight.
  void AddLosses(const Outcome& part) {
    losses.resize(part.losses.size());
    for (size_t i = 0; i < losses.size(); ++i)
      losses[i] = {part.losses[i].tag, losses[i].value + part.losses[i].value};
    weight += part.weight;
  }
};

// A network, and the matching and sampling that are done between its parts.
class Detector {
 public:
  virtual ~Detector() = default;

  const Network& network() const { return network_; }
  const Graph& graph() const { return network_.graph; }
  // Fed with each image's part without padding.
  Value windows() const { return windows_; }
  void Freeze(VariableId id) { network_.graph.Freeze(id); }

  // For an input of this size: how many pixels make 1 in the graph's boxes.
  virtual Size WindowUnit(Size size) const = 0;
  // How many times the size of what is fed its targets take. Matching and mining hold as much again.
  virtual int TargetCopies() const { return 2; }
  virtual Request MakeRequest(Task task, int64_t images, Size size) const = 0;
  // The executor must be of MakeRequest's request, to which results may be added, and have begun a pass.
  virtual Outcome Forward(Task task, const Images& images, Executor& executor, ThreadPool& pool,
                          Random random) const = 0;

 protected:
  // The backbone sees the image with zeros added up to the multiple.
  explicit Detector(const PixelScaling& scaling, int pad_to_multiple = 1);

  Network& building() { return network_; }
  Value frame() const { return frame_; }
  // Adds the steps from predictions to detections. `mask` is empty, or as for op::Nms.
  Value AddDetections(Value boxes, Value logits, const PostProcessing& settings,
                      const std::vector<Value>& mask);
  // With the image and the clip windows as its feeds.
  Request StartRequest(Task task, int64_t images, Size size) const;
  // The rows of each image in a value [batch, rows, columns].
  int64_t RowCount(Request request, Value value) const;
  Outcome StartPass(const Images& images, Executor& executor, ThreadPool& pool) const;

 private:
  Size Padded(Size size) const;

  Network network_;
  int multiple_;
  Value frame_;  // The image without those zeros, which anchors and crops are relative to.
  Value windows_;
};

std::unique_ptr<Detector> MakeDetector(const ModelSettings& settings);
// In another dialect than the settings' own.
std::unique_ptr<Detector> MakeDetector(const ModelSettings& settings, Dialect dialect);

// Images whose sides are multiples of this suit the model.
int SideMultiple(const ModelSettings& settings);

// For each image, the rows of an op::Nms's or op::Peaks's result that are not padding.
std::vector<std::vector<Detection>> FetchDetections(Executor& executor, Value nms);

}  // namespace boxwright
