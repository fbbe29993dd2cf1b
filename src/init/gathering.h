#pragma once

#include <optional>
#include <vector>

#include "prepare/class_ids.h"
#include "prepare/given_split.h"
#include "prepare/placement.h"

namespace boxwright {

// All that a folder of labelled photos holds.
struct Gathered {
  AnnotationFormat format = AnnotationFormat::kVoc;
  LabelMap labels;
  std::vector<RecordClass> classes;
  std::vector<SoundPhoto> photos;
  std::optional<GivenSplit> split;
  Tally faults;
};

// Annotations in several formats need no choice by the user if they all say the same. Throws Stopped.
Gathered Gather(const DataSource& source, bool clips_boxes, ThreadPool& pool, Observer& observer);

}  // namespace boxwright
