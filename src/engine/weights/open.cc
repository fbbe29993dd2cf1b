#include "engine/weights/open.h"

#include <utility>

#include "base/error.h"
#include "engine/weights/keras_checkpoint.h"
#include "engine/weights/slim_checkpoint.h"
#include "engine/weights/torch_weights.h"
#include "formats/checkpoint_folder.h"
#include "formats/safetensors.h"
#include "formats/single_file_checkpoint.h"
#include "storage/files.h"
#include "storage/hub.h"

namespace boxwright {
namespace {

// A proxy's own page, sent in place of the weights, must not stay in the cache.
void DiscardIfDamaged(const std::string& path, const std::string& address) {
  try {
    const SafetensorsReader file(path);
  } catch (const Error& error) {
    if (error.findings().front().code != "not-safetensors") throw;
    Remove(path);
    throw Error("download-failed", address,
                "the download was damaged, and has been removed: " + error.findings().front().message,
                "Run this again. If it recurs, check https_proxy and HF_ENDPOINT.");
  }
}

std::string FindCheckpoint(const std::string& path) {
  try {
    return ResolveCheckpoint(path);
  } catch (const Error& error) {
    const bool is_other_file = error.findings().front().code == "checkpoint-not-found" && Exists(path) &&
                               !IsFolder(path) && !path.contains(".data-");
    if (!is_other_file) throw;
    throw Error("checkpoint-unsupported", path,
                "this file is not a whole checkpoint, nor is it named .safetensors",
                "Name a checkpoint, such as checkpoint/ckpt-0 or model.ckpt, a .safetensors file, or "
                "hf://OWNER/NAME. Unpack an archive first.");
  }
}

}  // namespace

std::unique_ptr<WeightSource> OpenWeights(const std::string& path, Observer& observer) {
  if (path.starts_with(kHubScheme)) {
    const std::string file = JoinPath(FetchFromHub(path, observer), kHubWeightsName);
    DiscardIfDamaged(file, path);
    return TorchWeights(file, path);
  }
  if (path.ends_with(".safetensors")) return TorchWeights(path, path);
  if (const std::string file = JoinPath(path, kHubWeightsName); Exists(file)) return TorchWeights(file, file);
  if (IsSingleFileCheckpoint(path)) return SlimWeightsOfSingleFile(path);
  CheckpointReader checkpoint(FindCheckpoint(path));
  return checkpoint.has_object_graph() ? KerasWeights(std::move(checkpoint))
                                       : SlimWeights(std::move(checkpoint));
}

}  // namespace boxwright
