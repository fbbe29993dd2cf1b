#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "data/augmentation.h"
#include "detection/label_map.h"

namespace boxwright {

class RecordIndex;

// One input_reader of a pipeline.config, with what it needs from the rest of that file.
struct InputSettings {
  std::string name;                      // Names the reader in messages: "train_input_reader".
  std::vector<std::string> input_paths;  // Files or patterns.
  // Empty, or one for each of `input_paths`, which are then mixed in these proportions.
  std::vector<float> sample_from_datasets_weights;
  std::optional<LabelMap> label_map;  // Without one, the records' class ids apply.
  std::string label_map_path;
  int num_classes = 0;
  std::optional<int64_t> largest_photo;  // Its record, if all have been looked at.
  // Of all the files, if they have been indexed already and were sound.
  std::shared_ptr<const RecordIndex> index;

  bool shuffle = true;
  int64_t num_epochs = 0;  // 0 is endless.
  int64_t sample_1_of_n_examples = 1;
  int max_number_of_boxes = 100;
  std::vector<Augmentation> augmentations;  // Empty for evaluation.
};

}  // namespace boxwright
