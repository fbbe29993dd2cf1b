#include "formats/annotations/json_stream.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <cmath>
#include <istream>
#include <nlohmann/json.hpp>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/text.h"
#include "formats/annotations/annotation_file.h"
#include "formats/annotations/plain_text.h"

namespace boxwright {
namespace {

using Json = nlohmann::json;
using Kind = JsonValue::Kind;

class SourceBuffer : public std::streambuf {
 public:
  SourceBuffer(const ByteSource& source, const std::string& path) : source_(source), path_(path) {}

 private:
  int_type underflow() override {
    const std::string_view bytes = source_();
    if (bytes.empty()) return traits_type::eof();
    // The parser would take it for the end of the file.
    if (bytes.contains('\0')) ThrowNotUtf8(path_);
    char* first = const_cast<char*>(bytes.data());
    setg(first, first, first + bytes.size());
    return traits_type::to_int_type(*first);
  }

  const ByteSource& source_;
  const std::string& path_;
};

class Events final : public Json::json_sax_t {
 public:
  Events(const std::string& file, JsonListener& listener) : file_(file), listener_(listener) {}

  bool null() override { return Tell({}); }
  bool boolean(bool value) override { return number_integer(value ? 1 : 0); }
  bool number_integer(int64_t value) override { return Tell({.kind = Kind::kWhole, .whole = value}); }
  bool number_unsigned(uint64_t value) override {
    if (std::in_range<int64_t>(value)) return number_integer(static_cast<int64_t>(value));
    std::string digits = std::to_string(value);
    return string(digits);
  }
  bool number_float(double value, const std::string& /*text*/) override {
    return Tell({.kind = Kind::kReal, .real = value});
  }
  bool string(std::string& text) override { return Tell({.kind = Kind::kText, .text = text}); }
  bool binary(Json::binary_t& /*bytes*/) override { return null(); }
  bool start_object(size_t /*size*/) override { return Open(Kind::kObject); }
  bool start_array(size_t /*size*/) override { return Open(Kind::kList); }
  bool end_object() override { return Close(); }
  bool end_array() override { return Close(); }
  bool key(std::string& key) override {
    path_.back().key = key;
    absl::AsciiStrToLower(&path_.back().key);
    return true;
  }

  bool parse_error(size_t /*position*/, const std::string& /*token*/, const Json::exception& error) override {
    std::string_view cause = error.what();
    cause.remove_prefix(cause.find("] ") + 2);  // The library's own number for the error.
    const std::string_view place = cause.substr(0, cause.find(':'));
    if (cause.contains("ill-formed UTF-8"))
      ThrowNotUtf8(fmt::format("{}, {}", file_, place.substr(place.find("line"))));
    throw Error("annotation-syntax", file_, "this is not valid JSON: " + Shown(cause),
                "Export or copy the file again. JSON allows no comments, NaN or comma after the last item.");
  }

 private:
  bool Tell(const JsonValue& value) {
    if (!path_.empty() && ++path_.back().index == INT32_MAX)
      ThrowOverLimit(file_, "items in a list", INT32_MAX);
    listener_.Value(path_, value);
    return true;
  }

  bool Open(Kind kind) {
    if (path_.size() == kMaxNesting) ThrowOverLimit(file_, "levels of nesting", kMaxNesting);
    Tell({.kind = kind});
    path_.emplace_back();
    return true;
  }

  bool Close() {
    path_.pop_back();
    listener_.Close(path_);
    return true;
  }

  const std::string& file_;
  JsonListener& listener_;
  std::vector<JsonStep> path_;
};

}  // namespace

ByteSource SourceOf(std::string_view bytes) {
  return [bytes]() mutable { return std::exchange(bytes, {}); };
}

std::optional<double> JsonValue::Number() const {
  if (kind == Kind::kText) return ParseClearNumber(text);
  if (kind != Kind::kWhole && kind != Kind::kReal) return std::nullopt;
  const double number = kind == Kind::kWhole ? static_cast<double>(whole) : real;
  return std::abs(number) <= kLargestNumber ? std::optional(number) : std::nullopt;
}

std::string JsonValue::Text() const {
  if (kind == Kind::kWhole) return std::to_string(whole);
  return kind == Kind::kReal ? fmt::to_string(real) : std::string(text);
}

void StreamJson(const ByteSource& source, const std::string& path, JsonListener& listener) {
  SourceBuffer buffer(source, path);
  std::istream stream(&buffer);
  Events events(path, listener);
  Json::sax_parse(stream, &events);
}

}  // namespace boxwright
