#include "storage/environment.h"

#include <fmt/format.h>

#include <charconv>

#include "base/error.h"
#include "base/text.h"

namespace boxwright {

std::optional<int> CountSetting(const char* name, int least) {
  const std::string text = FirstSetting({name});
  if (text.empty()) return std::nullopt;
  int count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (error == std::errc() && *end == '\0' && count >= least) return count;
  throw Error("cloud-setting", name, fmt::format("{} is \"{}\"", name, Shown(text)),
              fmt::format("Give a whole number of at least {}, or unset it.", least));
}

}  // namespace boxwright
