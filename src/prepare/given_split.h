#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "prepare/data_set.h"

// The split that a data set comes with.
namespace boxwright {

enum class Use { kTrain, kValidate, kTest };

// What a file's name says, as do train_labels.csv and instances_val2017.json.
std::optional<Use> UseOfFile(std::string_view path);
// What the nearest folder that says anything says. A folder must be named for nothing else, since it might
// be named for a class: val2017 and test_images count, and test_tube does not.
std::optional<Use> UseOfFolders(std::string_view path);

struct GivenSplit {
  std::map<std::string, Use> uses;  // By the photos' names. Those that nothing places are for training.
  std::string source;               // In words.
};

// From YOLO's YAML file, from lists of photos such as ImageSets/Main/val.txt, or else from the names of
// folders and annotation files. None unless some photos are for training and some are not. Faults in the
// lists are added to the data set's.
std::optional<GivenSplit> FindGivenSplit(const DataSource& source, DataSet& data);

}  // namespace boxwright
