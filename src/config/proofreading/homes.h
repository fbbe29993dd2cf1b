#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "config/proofreading/statements.h"
#include "config/text/schema.h"

namespace boxwright::config {

// One of the places in a file where a field may stand.
struct Home {
  std::vector<const pb::FieldDescriptor*> blocks;  // From the outermost.
  const pb::FieldDescriptor* field = nullptr;
  std::string path;  // Of the field, without the numbers of items.
  int unwritten_blocks = 0;
  int conflicts = 0;  // Steps of the path for which the text has made another choice.
};

// Whether `path` is `block`, or lies in it.
bool IsWithin(std::string_view path, std::string_view block);

// Finds where a field that stands in the wrong block belongs.
class Homes {
 public:
  // The statements' braces must pair up.
  Homes(const pb::Descriptor& root, const std::vector<Statement>& statements);

  // The likeliest homes, all as likely, of a field that was written in the block `from`. If no field of the
  // name suits the text, they are those of like names in the blocks that the text has.
  std::vector<Home> Of(std::string_view name, bool is_block, std::string_view from) const;

 private:
  void List(const pb::Descriptor& type, const Home& block, const std::set<std::string>& written);

  std::vector<Home> homes_;
  std::vector<std::string> names_at_hand_;
};

}  // namespace boxwright::config
