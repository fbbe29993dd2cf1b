#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "detection/box.h"

namespace boxwright {

// What a tf.Example says about a photo and its boxes, with no judgement of the values.
// A field that the record lacks is empty or 0.
struct Example {
  std::string encoded_image;
  std::string format;
  std::string filename;
  std::string source_id;
  int64_t height = 0;
  int64_t width = 0;
  // The classes that the whole photo was verified for, as in Open Images.
  std::vector<std::string> image_class_texts;
  std::vector<int64_t> image_class_labels;

  std::vector<Box> boxes;
  // Each of these is empty, or has one value a box.
  std::vector<std::string> class_texts;
  std::vector<int64_t> class_labels;
  std::vector<int64_t> is_crowd;
  std::vector<int64_t> difficult;
  std::vector<int64_t> group_of;
  std::vector<float> areas;
  std::vector<float> weights;

  bool operator==(const Example&) const = default;
};

// `where` is the record's place, for messages. Other features are passed over.
// Error codes: not-an-example, example-type, example-list-length.
Example ParseExample(std::string_view bytes, const std::string& where);

// Equal examples give equal bytes.
std::string SerializeExample(const Example& example);

}  // namespace boxwright
