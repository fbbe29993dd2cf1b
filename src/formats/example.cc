#include "formats/example.h"

#include <fmt/format.h>

#include <array>
#include <iterator>
#include <type_traits>
#include <utility>

#include "base/error.h"
#include "tensorflow/example.pb.h"

namespace boxwright {
namespace {

constexpr std::array<std::pair<std::string_view, float Box::*>, 4> kBoxSides = {{
    {"image/object/bbox/ymin", &Box::ymin},
    {"image/object/bbox/xmin", &Box::xmin},
    {"image/object/bbox/ymax", &Box::ymax},
    {"image/object/bbox/xmax", &Box::xmax},
}};

// Calls visit(key, member) for every member but the boxes.
void VisitMembers(auto& example, const auto& visit) {
  visit("image/encoded", example.encoded_image);
  visit("image/format", example.format);
  visit("image/filename", example.filename);
  visit("image/source_id", example.source_id);
  visit("image/height", example.height);
  visit("image/width", example.width);
  visit("image/class/text", example.image_class_texts);
  visit("image/class/label", example.image_class_labels);
  visit("image/object/class/text", example.class_texts);
  visit("image/object/class/label", example.class_labels);
  visit("image/object/is_crowd", example.is_crowd);
  visit("image/object/difficult", example.difficult);
  visit("image/object/group_of", example.group_of);
  visit("image/object/area", example.areas);
  visit("image/object/weight", example.weights);
}

// Makes the feature a list of T, emptying it if it was of another kind.
template <typename T>
auto& ListOf(tf::Feature& feature) {
  if constexpr (std::is_same_v<T, std::string>) {
    return *feature.mutable_bytes_list()->mutable_value();
  } else if constexpr (std::is_same_v<T, float>) {
    return *feature.mutable_float_list()->mutable_value();
  } else {
    return *feature.mutable_int64_list()->mutable_value();
  }
}

std::string_view KindName(const tf::Feature& feature) {
  if (feature.has_bytes_list()) return "bytes_list";
  return feature.has_float_list() ? "float_list" : "int64_list";
}

bool IsEmpty(const tf::Feature& feature) {
  return feature.bytes_list().value().empty() && feature.float_list().value().empty() &&
         feature.int64_list().value().empty();
}

// Moves values out of a parsed message.
class FeatureReader {
 public:
  FeatureReader(tf::Features& features, const std::string& where) : features_(features), where_(where) {}

  std::vector<Box> TakeBoxes() {
    std::vector<float> values = Take<float>(kBoxSides[0].first);
    box_count_ = values.size();
    std::vector<Box> boxes(box_count_);
    for (const auto& [key, side] : kBoxSides) {
      if (side != kBoxSides[0].second) values = Take<float>(key);
      RequireOneForEachBox(key, values.size());
      for (size_t i = 0; i < box_count_; ++i) boxes[i].*side = values[i];
    }
    return boxes;
  }

  // After TakeBoxes.
  template <typename T>
  void TakeInto(std::string_view key, std::vector<T>& list) {
    list = Take<T>(key);
    if (!list.empty() && key.starts_with("image/object/")) RequireOneForEachBox(key, list.size());
  }

  template <typename T>
  void TakeInto(std::string_view key, T& single) {
    std::vector<T> values = Take<T>(key);
    if (values.size() > 1) {
      throw Error("example-list-length", where_, fmt::format("{} has {} values, not one", key, values.size()),
                  "write one photo in each record");
    }
    if (!values.empty()) single = std::move(values.front());
  }

 private:
  template <typename T>
  std::vector<T> Take(std::string_view key) {
    tf::Feature* found = nullptr;
    // Of two entries with one key the last counts, as in any protobuf map.
    for (tf::NamedFeature& entry : *features_.mutable_feature()) {
      if (entry.key() == key) found = entry.mutable_value();
    }
    if (found == nullptr || IsEmpty(*found)) return {};
    const std::string_view stored = KindName(*found);
    auto& list = ListOf<T>(*found);
    if (const std::string_view wanted = KindName(*found); stored != wanted) {
      throw Error("example-type", where_, fmt::format("{} is stored as {}, not {}", key, stored, wanted),
                  fmt::format("make the records again, writing this feature as {}", wanted));
    }
    return {std::make_move_iterator(list.begin()), std::make_move_iterator(list.end())};
  }

  void RequireOneForEachBox(std::string_view key, size_t count) const {
    if (count == box_count_) return;
    throw Error("example-list-length", where_,
                fmt::format("{} has {} values but {} has {}", key, count, kBoxSides[0].first, box_count_),
                "make the records again, with one value for each box in every image/object list");
  }

  tf::Features& features_;
  const std::string& where_;
  size_t box_count_ = 0;
};

template <typename T>
void AddFeature(tf::Features& features, std::string_view key, const std::vector<T>& values) {
  if (values.empty()) return;
  tf::NamedFeature& entry = *features.add_feature();
  entry.set_key(key);
  ListOf<T>(*entry.mutable_value()).Add(values.begin(), values.end());
}

template <typename T>
void AddFeature(tf::Features& features, std::string_view key, const T& single) {
  if (single != T{}) AddFeature(features, key, std::vector<T>{single});
}

}  // namespace

Example ParseExample(std::string_view bytes, const std::string& where) {
  tf::Example message;
  if (!message.ParseFromString(bytes)) {
    throw Error("not-an-example", where, "the record does not hold a tf.Example",
                "give records that were made for object detection");
  }
  FeatureReader reader(*message.mutable_features(), where);
  Example example;
  example.boxes = reader.TakeBoxes();
  VisitMembers(example, [&](std::string_view key, auto& member) { reader.TakeInto(key, member); });
  return example;
}

std::string SerializeExample(const Example& example) {
  tf::Example message;
  tf::Features& features = *message.mutable_features();
  VisitMembers(example, [&](std::string_view key, const auto& member) { AddFeature(features, key, member); });
  for (const auto& [key, side] : kBoxSides) {
    std::vector<float> values;
    values.reserve(example.boxes.size());
    for (const Box& box : example.boxes) values.push_back(box.*side);
    AddFeature(features, key, values);
  }
  return message.SerializeAsString();
}

}  // namespace boxwright
