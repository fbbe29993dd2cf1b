#pragma once

#include <map>
#include <string>
#include <string_view>

#include "base/error.h"
#include "config/text/source_text.h"

namespace boxwright::config {

// A field is known by its path: "train_config.data_augmentation_options[1].ssd_random_crop".
std::string FieldPath(std::string_view parent, std::string_view name);
std::string ItemPath(std::string_view list, int index);

// Where each field of a message was written, and what was lost by writing one twice.
class Places {
 public:
  explicit Places(std::string file) : file_(std::move(file)) {}

  // Takes in a text that has just been merged into a message of this type.
  Findings Add(const SourceText& source, std::string_view type);
  // The place of the field; if it was not written, that of the nearest block around it.
  std::string Of(std::string_view path) const;

 private:
  friend class PlaceRecorder;

  struct Entry {
    std::string place;
    int text = 0;       // Which call of Add wrote it.
    std::string value;  // Of a single value, as text. Of a oneof, the path of its member.
    int items = 0;      // Of a list.
  };

  std::string file_;
  int texts_ = 0;
  std::map<std::string, Entry, std::less<>> entries_;
};

}  // namespace boxwright::config
