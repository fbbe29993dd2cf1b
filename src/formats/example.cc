#include "formats/example.h"

#include <fmt/format.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>

#include <array>
#include <iterator>
#include <map>
#include <optional>
#include <type_traits>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "tensorflow/example.pb.h"

namespace boxwright {
namespace {

constexpr std::array<std::pair<std::string_view, float Box::*>, 4> kBoxSides = {{
    {"image/object/bbox/ymin", &Box::ymin},
    {"image/object/bbox/xmin", &Box::xmin},
    {"image/object/bbox/ymax", &Box::ymax},
    {"image/object/bbox/xmax", &Box::xmax},
}};

constexpr size_t kMaxFeatures = 10'000;

constexpr std::string_view kPhotoKey = "image/encoded";

// Calls visit(key, member) for every member but the photo and the boxes.
void VisitMembers(auto& example, const auto& visit) {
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

[[noreturn]] void FailTooLarge(const std::string& where, const std::string& what) {
  throw Error("example-too-large", where, "the record has " + what, "cut so crowded a photo into tiles");
}

[[noreturn]] void FailNotExample(const std::string& where) {
  throw Error("not-an-example", where, "the record does not hold a tf.Example",
              "give records that were made for object detection");
}

// Calls visit(number, bytes) for each of a message's length-delimited fields, without copying them.
void VisitFields(std::string_view message, const std::string& where, const auto& visit) {
  using Wire = google::protobuf::internal::WireFormatLite;
  google::protobuf::io::CodedInputStream stream(reinterpret_cast<const uint8_t*>(message.data()),
                                                static_cast<int>(message.size()));
  while (!stream.ExpectAtEnd()) {
    const uint32_t tag = stream.ReadTag();
    int size = 0;
    if (Wire::GetTagWireType(tag) != Wire::WIRETYPE_LENGTH_DELIMITED) {
      if (!Wire::SkipField(&stream, tag)) FailNotExample(where);
    } else if (stream.ReadVarintSizeAsInt(&size) && stream.Skip(size)) {
      visit(Wire::GetTagFieldNumber(tag), message.substr(stream.CurrentPosition() - size, size));
    } else {
      FailNotExample(where);
    }
  }
}

using FeatureBytes = std::map<std::string_view, std::string_view>;

// Features stay unparsed until they are wanted, so masks cost nothing and a hostile record little.
FeatureBytes SplitFeatures(std::string_view example, const std::string& where) {
  FeatureBytes features;
  const auto add_entry = [&](int number, std::string_view entry) {
    if (number != tf::Features::kFeatureFieldNumber) return;
    std::string_view key;
    std::string_view value;
    VisitFields(entry, where, [&](int part, std::string_view bytes) {
      if (part == tf::NamedFeature::kKeyFieldNumber) key = bytes;
      if (part == tf::NamedFeature::kValueFieldNumber) value = bytes;
    });
    // Of two entries with one key the last counts, as in any protobuf map.
    features[key] = value;
    if (features.size() > kMaxFeatures)
      FailTooLarge(where, fmt::format("more than {} features", kMaxFeatures));
  };
  VisitFields(example, where, [&](int number, std::string_view bytes) {
    if (number == tf::Example::kFeaturesFieldNumber) VisitFields(bytes, where, add_entry);
  });
  return features;
}

class FeatureReader {
 public:
  FeatureReader(std::string_view example, const std::string& where)
      : features_(SplitFeatures(example, where)), where_(where) {}

  std::vector<Box> TakeBoxes() {
    std::vector<float> values = Take<float>(kBoxSides[0].first);
    RequireFew(kBoxSides[0].first, std::ssize(values));
    box_count_ = values.size();
    std::vector<Box> boxes(box_count_);
    for (const auto& [key, side] : kBoxSides) {
      if (side != kBoxSides[0].second) values = Take<float>(key);
      RequireOneForEachBox(key, values.size());
      for (size_t i = 0; i < box_count_; ++i) boxes[i].*side = values[i];
    }
    return boxes;
  }

  // Where the feature's value lies in the record, if it is stored as just one string.
  std::optional<std::string_view> FindString(std::string_view key) const {
    const auto only_field = [&](std::string_view message, int wanted) {
      std::optional<std::string_view> last;
      int fields = 0;
      VisitFields(message, where_, [&](int number, std::string_view bytes) {
        last = ++fields == 1 && number == wanted ? std::optional(bytes) : std::nullopt;
      });
      return last;
    };
    const auto found = features_.find(key);
    if (found == features_.end()) return std::nullopt;
    const std::optional<std::string_view> list =
        only_field(found->second, tf::Feature::kBytesListFieldNumber);
    return list ? only_field(*list, tf::BytesList::kValueFieldNumber) : std::nullopt;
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
    const auto found = features_.find(key);
    if (found == features_.end()) return {};
    RequireFewValues(key, found->second);
    tf::Feature feature;
    if (!feature.ParseFromString(found->second)) FailNotExample(where_);
    if (IsEmpty(feature)) return {};
    const std::string_view stored = KindName(feature);
    auto& list = ListOf<T>(feature);
    if (const std::string_view wanted = KindName(feature); stored != wanted) {
      throw Error("example-type", where_, fmt::format("{} is stored as {}, not {}", key, stored, wanted),
                  fmt::format("make the records again, writing this feature as {}", wanted));
    }
    return {std::make_move_iterator(list.begin()), std::make_move_iterator(list.end())};
  }

  // Judged by the bytes, since parsing takes up to 25 times as many.
  void RequireFewValues(std::string_view key, std::string_view feature) const {
    constexpr int64_t kMostBytesOfNumber = 11;
    int64_t values = 0;
    VisitFields(feature, where_, [&](int kind, std::string_view list) {
      if (kind == tf::Feature::kBytesListFieldNumber) {
        VisitFields(list, where_, [&](int, std::string_view) { ++values; });
      } else {
        values += std::ssize(list) / kMostBytesOfNumber;
      }
    });
    RequireFew(key, values);
  }

  void RequireFew(std::string_view key, int64_t values) const {
    if (values > kMaxBoxesInPhoto)
      FailTooLarge(where_, fmt::format("more than {} values in {}", kMaxBoxesInPhoto, key));
  }

  void RequireOneForEachBox(std::string_view key, size_t count) const {
    if (count == box_count_) return;
    throw Error("example-list-length", where_,
                fmt::format("{} has {} values but {} has {}", key, count, kBoxSides[0].first, box_count_),
                "make the records again, with one value for each box in every image/object list");
  }

  FeatureBytes features_;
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

Example ParseExample(std::string bytes, const std::string& where) {
  // The photo's name belongs in any message about the rest.
  std::string place = where;
  FeatureReader reader(bytes, place);
  Example example;
  reader.TakeInto("image/filename", example.filename);
  reader.TakeInto("image/source_id", example.source_id);
  place = PhotoPlace(where, example);
  example.boxes = reader.TakeBoxes();
  VisitMembers(example, [&](std::string_view key, auto& member) { reader.TakeInto(key, member); });
  if (const std::optional<std::string_view> photo = reader.FindString(kPhotoKey)) {
    bytes.erase(0, photo->data() - bytes.data()).resize(photo->size());
    example.encoded_image = std::move(bytes);
  } else {
    reader.TakeInto(kPhotoKey, example.encoded_image);
  }
  return example;
}

std::string PhotoPlace(const std::string& where, const Example& example) {
  const std::string& name = example.filename.empty() ? example.source_id : example.filename;
  return name.empty() ? where : fmt::format("{} ({})", where, Shown(name));
}

std::vector<std::string> FeatureKeys(std::string_view bytes) {
  std::vector<std::string> keys;
  for (const auto& [key, value] : SplitFeatures(bytes, "")) keys.emplace_back(key);
  return keys;
}

std::string SerializeExample(const Example& example) {
  tf::Example message;
  tf::Features& features = *message.mutable_features();
  AddFeature(features, kPhotoKey, example.encoded_image);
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
