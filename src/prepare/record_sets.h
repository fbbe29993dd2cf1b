#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/observer.h"
#include "base/thread_pool.h"
#include "detection/data_set_summary.h"
#include "detection/label_map.h"
#include "prepare/class_ids.h"
#include "prepare/placement.h"
#include "prepare/staged_files.h"

namespace boxwright {

inline constexpr int kMaxShards = 99'999;

// Photos that go into one file, or into its shards.
struct RecordSet {
  std::string path;
  std::optional<int> shards;
  std::vector<const SoundPhoto*> photos;
  std::optional<int> largest_side;  // Photos are scaled down to it, unless that would save little.

  bool Shrinks(const SoundPhoto& photo) const;
  // `path`, or PATH-00000-of-00010 and the rest.
  std::vector<std::string> Files() const;
};

// The photos take turns among the shards. Throws Stopped.
void WriteRecords(const RecordSet& set, const std::vector<RecordClass>& classes, StagedFiles& staged,
                  ThreadPool& pool, Observer& observer);

// What an earlier run wrote to the same path with another number of shards, or with none.
std::vector<std::string> FindStaleFiles(const RecordSet& set);

DataSetSummary Summarise(const RecordSet& set, const std::vector<RecordClass>& classes,
                         const LabelMap& labels);

}  // namespace boxwright
