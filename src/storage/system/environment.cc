#include "storage/system/environment.h"

#include <fmt/format.h>

#include <charconv>
#include <filesystem>

#include "base/error.h"
#include "base/text.h"

namespace boxwright {

// curl knows only the file of the place where it was installed, which a wheel has left behind.
std::string CertificateFile() {
  std::string named = FirstSetting({"SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"});
  if (!named.empty()) return named;
  for (const char* path :
       {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem"}) {
    if (std::error_code absent; std::filesystem::exists(path, absent)) return path;
  }
  return "";
}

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
