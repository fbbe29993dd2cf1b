#include "config/proofreading/homes.h"

#include <algorithm>
#include <cstdlib>
#include <tuple>

#include "base/spelling.h"
#include "config/proofreading/names.h"
#include "config/text/places.h"

namespace boxwright::config {
namespace {

std::set<std::string> WrittenBlocks(const pb::Descriptor& root, const std::vector<Statement>& statements) {
  std::set<std::string> written;
  std::vector<std::pair<const pb::Descriptor*, std::string>> open = {{&root, ""}};
  for (const Statement& statement : statements) {
    if (statement.kind == Statement::Kind::kClose) open.pop_back();
    if (statement.kind != Statement::Kind::kOpen) continue;
    if (const pb::FieldDescriptor* field = MeantField(open.back().first, statement.name)) {
      open.emplace_back(field->message_type(), FieldPath(open.back().second, field->name()));
      written.insert(open.back().second);
    } else {
      open.emplace_back(nullptr, "");
    }
  }
  return written;
}

bool IsAtHand(const Home& home) { return home.unwritten_blocks == 0 && home.conflicts == 0; }

// The best of the homes that `suits` admits: they go with the text's choices, and lie near `from`.
std::vector<Home> Likeliest(const std::vector<Home>& homes, std::string_view from, const auto& suits) {
  const auto rank = [&](const Home& home) {
    const auto shared = std::ranges::mismatch(home.path, from).in1;
    const auto shared_blocks =
        std::count(home.path.begin(), shared, '.') + (IsWithin(home.path, from) ? 1 : 0);
    return std::tuple(home.conflicts, -shared_blocks, home.unwritten_blocks, home.blocks.size());
  };
  std::vector<Home> best;
  for (const Home& home : homes) {
    if (!suits(home) || (!best.empty() && rank(home) > rank(best[0]))) continue;
    if (!best.empty() && rank(home) < rank(best[0])) best.clear();
    best.push_back(home);
  }
  return best;
}

}  // namespace

bool IsWithin(std::string_view path, std::string_view block) {
  return block.empty() ||
         (path.starts_with(block) &&
          (path.size() == block.size() || path[block.size()] == '.' || path[block.size()] == '['));
}

Homes::Homes(const pb::Descriptor& root, const std::vector<Statement>& statements) {
  List(root, {}, WrittenBlocks(root, statements));
}

void Homes::List(const pb::Descriptor& type, const Home& block, const std::set<std::string>& written) {
  const auto is_written = [&](const pb::FieldDescriptor* field) {
    return written.contains(FieldPath(block.path, field->name()));
  };
  for (int i = 0; i < type.field_count(); ++i) {
    Home home = block;
    home.field = type.field(i);
    home.path = FieldPath(block.path, home.field->name());
    // Each item of a list makes a choice of its own.
    const pb::OneofDescriptor* oneof = home.field->containing_oneof();
    if (oneof != nullptr && !is_written(home.field) &&
        (block.field == nullptr || !block.field->is_repeated())) {
      for (int j = 0; j < oneof->field_count(); ++j) home.conflicts += is_written(oneof->field(j)) ? 1 : 0;
    }
    homes_.push_back(home);
    if (IsAtHand(home)) names_at_hand_.emplace_back(home.field->name());
    if (home.field->message_type() == nullptr) continue;
    home.blocks.push_back(home.field);
    home.unwritten_blocks += is_written(home.field) ? 0 : 1;
    List(*home.field->message_type(), home, written);
  }
}

std::vector<Home> Homes::Of(std::string_view name, bool is_block, std::string_view from) const {
  const auto has_shape = [&](const Home& home) {
    return (home.field->message_type() != nullptr) == is_block;
  };
  std::vector<Home> named = Likeliest(
      homes_, from, [&](const Home& home) { return home.field->name() == name && has_shape(home); });
  if (!named.empty() && (named[0].conflicts == 0 || is_block)) return named;
  std::optional<std::string> nearest = Nearest(name, names_at_hand_);
  // Among so many names, a far one is near by chance.
  if (nearest && std::abs(std::ssize(*nearest) - std::ssize(name)) > 1) nearest.reset();
  const std::vector<Home> alike = Likeliest(homes_, from, [&](const Home& home) {
    return IsAtHand(home) && has_shape(home) &&
           (home.field->name() == nearest || (name.size() > 4 && home.field->name().contains(name)));
  });
  return alike.empty() ? named : alike;
}

}  // namespace boxwright::config
