#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace boxwright {

// The names of the class numbers in YOLO files.
struct ClassList {
  std::map<int64_t, std::string> names;
  bool has_keypoints = false;
  // A YAML file's folders or lists of photos, under "train", "val" and "test".
  std::multimap<std::string, std::string> parts;
};

// One name a line, as in classes.txt and obj.names. Empty lines do not count.
ClassList ParseClassLines(std::string_view bytes, const std::string& path);
// The list or map under `names` in a data set's YAML file; none if it has no such key.
ClassList ParseClassYaml(std::string_view bytes, const std::string& path);

}  // namespace boxwright
