#pragma once

#include <string>
#include <string_view>

namespace boxwright::config {

// A text in protobuf's text format, and the name that messages give it.
class SourceText {
 public:
  // Rewrites what Python's parser, which the original uses, allows and the C++ one does not: no-break
  // spaces and unknown escapes. Also drops a byte-order mark. Throws config-encoding or config-syntax.
  SourceText(std::string name, std::string_view text);

  const std::string& text() const { return text_; }

  // "NAME:LINE:COLUMN". The arguments count from 0, as protobuf does; the result counts from 1.
  std::string Place(int line, int column) const;
  // The place where `word` last starts before the given one.
  std::string PlaceOf(std::string_view word, int line, int column) const;

 private:
  std::string PlaceAt(size_t offset) const;
  // Each appends what `rest` starts with, and returns how many bytes that took.
  size_t AppendString(std::string_view rest);
  size_t AppendOther(std::string_view rest);

  std::string name_;
  std::string text_;
};

}  // namespace boxwright::config
