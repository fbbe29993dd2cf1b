#include "workers/note.h"

#include <nlohmann/json.hpp>

namespace boxwright {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Finding, severity, code, where, message, fix)
// With defaults, so that another version's note can be read, and refused by its build.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Note, token, beat, build, size, address, waits_in, is_cut_off,
                                                stops, is_done, has_left, failure, awaited, members)

std::string Note::ToText() const {
  return nlohmann::json(*this).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

Note Note::FromText(const std::string& text) {
  try {
    return nlohmann::json::parse(text).get<Note>();
  } catch (const nlohmann::json::exception&) {
    return {};
  }
}

}  // namespace boxwright
