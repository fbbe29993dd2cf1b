#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "formats/checkpoint_writer.h"

// A folder of checkpoints, and its state file `checkpoint`, which says which of them count.
// Error codes: checkpoint-not-found, checkpoint-state.

namespace boxwright {

// The prefixes that the state file names and that still exist, oldest first. Without a state file,
// the one with the highest number.
// A checkpoint that lies in the folder is found there, wherever the file says it was written.
std::vector<std::string> ListCheckpoints(const std::string& folder);

// The prefix of the newest checkpoint, or nothing if the folder has none or does not exist.
// Throws if the state file names one that is gone, since starting afresh would hide the loss.
std::optional<std::string> LatestCheckpoint(const std::string& folder);

// An exported model has its weights in a folder of the state file's name.
bool IsExportedModel(const std::string& folder);

// The prefix meant by a prefix, a .index or .data-* file, a state file, a folder of checkpoints, or
// an exported model's folder. Throws if there is no checkpoint.
std::string ResolveCheckpoint(const std::string& path);

// The N of the next ckpt-N, which the original also stores as "save_counter". From 1.
int64_t NextCheckpointNumber(const std::string& folder);

inline constexpr int kCheckpointsKept = 7;

// Writes the next ckpt-N, makes it the latest, removes all but the newest `keep` and those named `spared`,
// and what killed runs left, and returns its prefix. However it ends, LatestCheckpoint is whole.
// Hold the folder's FolderLock.
std::string PublishCheckpoint(const std::string& folder, const CheckpointWriter& checkpoint,
                              int keep = kCheckpointsKept, const std::vector<std::string>& spared = {});

// Writes ckpt-0, in place of any that is there, and a state file that names it alone.
void PublishExported(const std::string& folder, const CheckpointWriter& checkpoint);

}  // namespace boxwright
