#pragma once

#include <cstdlib>
#include <initializer_list>
#include <optional>
#include <string>

namespace boxwright {

// The value of the first of these environment variables that is set and not empty, or "".
inline std::string FirstSetting(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    const char* value = std::getenv(name);
    if (value != nullptr && *value != '\0') return value;
  }
  return "";
}

// The certificate authorities that the environment names, or else the system's, or "" for curl's own.
std::string CertificateFile();

// None if the variable is not set. Throws cloud-setting unless it is a whole number of at least `least`.
std::optional<int> CountSetting(const char* name, int least);

}  // namespace boxwright
