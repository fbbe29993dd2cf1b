#include "engine/weights/open.h"

#include <utility>

#include "base/error.h"
#include "engine/weights/keras_checkpoint.h"
#include "formats/checkpoint_folder.h"

namespace boxwright {

std::unique_ptr<WeightSource> OpenWeights(const std::string& path, const std::function<void(const std::string&)>&) {
  CheckpointReader checkpoint(ResolveCheckpoint(path));
  if (!checkpoint.has_object_graph()) {
    throw Error("checkpoint-unsupported", path, "this is a TensorFlow 1 checkpoint", "Use a TensorFlow 2 one.");
  }
  return KerasWeights(std::move(checkpoint));
}

}  // namespace boxwright
