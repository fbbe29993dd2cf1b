#include "config/proofreading/statements.h"

#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include <deque>
#include <utility>

namespace boxwright::config {
namespace {

namespace io = ::google::protobuf::io;
using Token = io::Tokenizer::Token;
using enum io::Tokenizer::TokenType;
using enum Statement::Kind;

bool IsOneOf(const Token& token, std::string_view symbols) {
  return token.type == TYPE_SYMBOL && symbols.contains(token.text);
}

bool Touch(const Token& a, const Token& b) { return a.line == b.line && a.end_column == b.column; }

// A faulty token is part of a value or a stray statement, and is reported as that.
class Tokens : io::ErrorCollector {
 public:
  explicit Tokens(const std::string& text)
      : stream_(text.data(), static_cast<int>(text.size())), tokenizer_(&stream_, this) {
    tokenizer_.set_comment_style(io::Tokenizer::SH_COMMENT_STYLE);
    last_.line = -1;
  }

  const Token& Peek(size_t ahead = 0) {
    while (ahead_.size() <= ahead) {
      tokenizer_.Next();
      ahead_.push_back(tokenizer_.current());
    }
    return ahead_[ahead];
  }

  const Token& Take() {
    if (StartsLine()) indent_ = Peek().column;
    last_ = Peek();
    ahead_.pop_front();
    return last_;
  }

  // Takes the next token onto the end of `text`, with a space if it had any before it.
  void TakeInto(std::string& text) {
    if (!text.empty() && !Touch(last_, Peek())) text += ' ';
    text += Take().text;
  }

  const Token& last() const { return last_; }
  // These are of the next token.
  bool StartsLine() { return Peek().line != last_.line; }
  int Indent() { return StartsLine() ? Peek().column : indent_; }
  Position Here() { return {Peek().line, Peek().column}; }

 private:
  void RecordError(int /*line*/, int /*column*/, absl::string_view /*message*/) override {}

  io::ArrayInputStream stream_;
  io::Tokenizer tokenizer_;
  std::deque<Token> ahead_;
  Token last_{};
  int indent_ = 0;
};

class StatementReader {
 public:
  explicit StatementReader(const SourceText& source) : tokens_(source.text()) {}

  std::vector<Statement> Read() && {
    while (tokens_.Peek().type != TYPE_END && statements_.size() < kMaxStatements) {
      Statement& statement =
          statements_.emplace_back(Statement{.start = tokens_.Here(), .indent = tokens_.Indent()});
      if (AtCloser()) {
        ReadClose(statement);
      } else if (tokens_.Peek().type == TYPE_IDENTIFIER || NameLength() > 0) {
        ReadField(statement);
      } else if (AtOpener()) {
        Open(statement, std::exchange(list_goes_on_, false));
      } else {
        ReadStray(statement);
      }
      if (statement.kind != kOpen && IsOneOf(tokens_.Peek(), ",;")) tokens_.Take();
    }
    return std::move(statements_);
  }

 private:
  struct Block {
    std::string name;
    bool angled = false;  // Written in < and >.
    bool listed = false;  // One of "name: [{...}, {...}]".
  };

  // The tokens of the name that starts there and has a colon or brace after it, or 0. A faulty name may be in
  // quotes, or of several words.
  size_t NameLength(size_t ahead = 0) {
    constexpr size_t kMostTokens = 11;
    for (size_t length = 1; length <= kMostTokens; ++length) {
      const Token& token = tokens_.Peek(ahead + length - 1);
      const Token& next = tokens_.Peek(ahead + length);
      const bool quoted = length == 1 && token.type == TYPE_STRING;
      if (token.type != TYPE_IDENTIFIER && !quoted && (length == 1 || !IsOneOf(token, ".-"))) break;
      if (IsOneOf(next, ":={")) return length;
      if (quoted || next.line != token.line) break;
    }
    return 0;
  }

  // "<your path>" is no block.
  bool AtOpener(size_t ahead = 0) {
    return IsOneOf(tokens_.Peek(ahead), "{") ||
           (IsOneOf(tokens_.Peek(ahead), "<") &&
            (IsOneOf(tokens_.Peek(ahead + 1), ">") || NameLength(ahead + 1) > 0));
  }

  bool AtCloser() { return IsOneOf(tokens_.Peek(), !open_.empty() && open_.back().angled ? "}>" : "}"); }

  void Open(Statement& statement, bool listed) {
    statement.kind = kOpen;
    if (listed && statement.name.empty()) statement.name = last_closed_;
    open_.push_back({statement.name, tokens_.Take().text == "<", listed});
  }

  void ReadClose(Statement& statement) {
    statement.kind = kClose;
    tokens_.Take();
    if (open_.empty()) return;
    const Block block = std::move(open_.back());
    open_.pop_back();
    last_closed_ = block.name;
    list_goes_on_ = block.listed && IsOneOf(tokens_.Peek(), ",") && AtOpener(1);
    if (block.listed && IsOneOf(tokens_.Peek(), "]")) tokens_.Take();
  }

  void ReadField(Statement& statement) {
    for (size_t left = std::max<size_t>(NameLength(), 1); left > 0; --left) tokens_.TakeInto(statement.name);
    if (IsOneOf(tokens_.Peek(), ":=")) statement.separator = tokens_.Take().text;
    statement.value_start = tokens_.Here();
    const bool listed = IsOneOf(tokens_.Peek(), "[") && AtOpener(1);
    if (listed) tokens_.Take();
    if (AtOpener()) {
      Open(statement, listed);
      return;
    }
    statement.kind = kValue;
    const bool is_next_field = NameLength() > 0 || (IsOneOf(tokens_.Peek(), "-") && NameLength(1) > 0);
    if (!tokens_.StartsLine() || (!statement.separator.empty() && !is_next_field)) ReadValue(statement.value);
  }

  void ReadValue(std::string& value) {
    // Brackets hold a list together over several lines, and braces a placeholder such as ${DATA}.
    int brackets = 0;
    int braces = 0;
    while (tokens_.Peek().type != TYPE_END && (braces > 0 || !AtCloser()) &&
           (value.empty() || ContinuesValue(brackets > 0))) {
      const Token& next = tokens_.Peek();
      if (IsOneOf(next, "[]")) brackets += next.text == "[" ? 1 : -1;
      if (IsOneOf(next, "{}")) braces += next.text == "{" ? 1 : -1;
      tokens_.TakeInto(value);
    }
  }

  bool ContinuesValue(bool in_list) {
    const Token& last = tokens_.last();
    const Token& next = tokens_.Peek();
    const bool within_word = Touch(last, next) && last.type != TYPE_STRING && !IsOneOf(last, "]");
    // Of "true shuffle: false", the last word alone is a name.
    if (!within_word && next.type == TYPE_IDENTIFIER && NameLength() > 0 && Touch(next, tokens_.Peek(1)))
      return false;
    if (!within_word && NameLength() == 1) return false;
    if (in_list || (last.type == TYPE_STRING && next.type == TYPE_STRING)) return true;
    if (IsOneOf(next, ",;")) {
      const Token& after = tokens_.Peek(1);
      return after.line == next.line && after.type != TYPE_END && !IsOneOf(after, "}>") && NameLength(1) == 0;
    }
    return !tokens_.StartsLine();
  }

  void ReadStray(Statement& statement) {
    do {
      tokens_.TakeInto(statement.value);
    } while (tokens_.Peek().type != TYPE_END && !tokens_.StartsLine() && !AtCloser() && !AtOpener() &&
             NameLength() != 1);
  }

  Tokens tokens_;
  std::vector<Statement> statements_;
  std::vector<Block> open_;
  std::string last_closed_;
  bool list_goes_on_ = false;
};

}  // namespace

std::vector<Statement> ReadStatements(const SourceText& source) { return StatementReader(source).Read(); }

}  // namespace boxwright::config
