#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/tally.h"

namespace boxwright::config {

// Both count from 0, as protobuf does.
struct Position {
  int line = 0;
  int column = 0;
};

// A line that stands in for what was written at `origin`.
struct RewrittenLine {
  std::string text;
  Position origin;
};

// A text in protobuf's text format, and the name that messages give it.
class SourceText {
 public:
  // Rewrites what Python's parser, which the original uses, allows and the C++ one does not: no-break
  // spaces and unknown escapes. Also drops a byte-order mark and comments, and makes line ends alike.
  // Faulty quotes and comments are mended, and reported in faults(). Throws config-encoding.
  SourceText(std::string name, std::string_view text);
  SourceText(std::string name, const std::vector<RewrittenLine>& lines);

  const std::string& name() const { return name_; }
  const std::string& text() const { return text_; }
  const Tally& faults() const { return faults_; }
  // If so, where the line's values start and end is a guess.
  bool HasLoneQuote(int line) const { return lines_with_lone_quotes_.contains(line); }

  // "NAME:LINE:COLUMN", counted from 1.
  std::string Place(Position position) const;

 private:
  // Each appends what `rest` starts with, and returns how many bytes that took.
  size_t AppendString(std::string_view rest);
  size_t AppendUnclosedString(std::string_view line);
  size_t AppendOther(std::string_view rest);
  size_t SkipForeignComment(std::string_view rest);

  void AppendQuoted(char quote, std::string_view inside);
  void EndLine();
  void Report(const std::string& cause, std::string fix);

  std::string name_;
  std::string text_;
  std::vector<Position> origins_;  // Of each line, if they are rewritten.
  int line_ = 0;
  size_t line_start_ = 0;
  Tally faults_;
  std::set<int> lines_with_lone_quotes_;
};

}  // namespace boxwright::config
