#pragma once

#include <optional>
#include <string>

#include "config/document.h"
#include "config/file_finder.h"
#include "config/label_map_file.h"
#include "data/input_settings.h"

namespace boxwright::config {

struct Input {
  InputSettings settings;
  std::optional<LabelMapFile> label_map;
  bool found = true;  // Whether all its files are there.
};

// `name` names the reader in messages. `num_classes` is 0 if it is not known.
Input ReadInput(Document& document, const Section& reader, const std::string& name, int num_classes,
                const FileFinder& finder);

// None if the reader names no label map, or if it cannot be loaded.
std::optional<LabelMapFile> ReadLabelMap(Document& document, const Section& reader, const FileFinder& finder);

}  // namespace boxwright::config
