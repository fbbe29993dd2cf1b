#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "detection/box.h"

namespace boxwright {

inline constexpr int64_t kMaxBoxesInPhoto = 100'000;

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

// `where` is the record's place, for messages. Other features are passed over. The photo takes over the
// record's memory, since fresh memory for a large one costs a tenth of decoding it.
// Error codes: not-an-example, example-type, example-list-length, example-too-large.
Example ParseExample(std::string bytes, const std::string& where);

// "train.record, record 7 (cat.jpg)".
std::string PhotoPlace(const std::string& where, const Example& example);

// The keys of a record that ParseExample accepts.
std::vector<std::string> FeatureKeys(std::string_view bytes);

// Equal examples give equal bytes.
std::string SerializeExample(const Example& example);

}  // namespace boxwright
