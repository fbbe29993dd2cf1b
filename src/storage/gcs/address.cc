#include "storage/gcs/address.h"

#include <fmt/format.h>
#include <utf8_validity.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "base/error.h"
#include "base/text.h"

namespace boxwright::gcs {
namespace {

constexpr size_t kMaxNameBytes = 1024;

// The service has further rules, by which a bucket then simply does not exist.
bool IsBucketName(std::string_view name) {
  const auto is_plain = [](char c) { return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9'); };
  const size_t most = !name.contains('.') ? 63 : 222;
  return name.size() >= 3 && name.size() <= most && is_plain(name.front()) && is_plain(name.back()) &&
         std::ranges::all_of(name, [&](char c) { return is_plain(c) || c == '-' || c == '_' || c == '.'; });
}

}  // namespace

Address::Address(std::string written) : path(std::move(written)) {
  const size_t start = path.starts_with(kScheme) ? kScheme.size() : kMount.size();
  const size_t slash = std::min(path.find('/', start), path.size());
  bucket = path.substr(start, slash - start);
  if (!IsBucketName(bucket)) {
    throw Error("cloud-address", path, fmt::format("\"{}\" cannot be the name of a bucket", Shown(bucket)),
                "Write your bucket's name: 3 to 63 small letters, digits, dots, - and _, with a letter or "
                "digit at each end.");
  }
  name = std::filesystem::path(path.substr(slash)).lexically_normal().relative_path();
  if (name.ends_with('/')) name.pop_back();
  if (name.size() > kMaxNameBytes || name.find_first_of("\r\n") != std::string::npos ||
      !utf8_range::IsStructurallyValid(name)) {
    throw Error("cloud-address", Shown(path), "this cannot be the name of an object",
                "Use at most 1024 bytes of UTF-8, with no line break.");
  }
}

std::string Address::Url() const { return fmt::format("{}{}/{}", kScheme, bucket, name); }

}  // namespace boxwright::gcs
