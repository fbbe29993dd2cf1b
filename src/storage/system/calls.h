#pragma once

#include <sys/stat.h>

#include <cerrno>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "storage/system/descriptor.h"

namespace boxwright::calls {

// The system's calls on files, with their failures as Errors. A `path` beside a descriptor is for messages.

inline constexpr std::string_view kTemporaryPrefix = ".boxwright-partial-";

// `action` completes "cannot ...".
[[noreturn]] void Fail(const std::string& path, std::string_view action, int number = errno);
[[noreturn]] void FailTruncated(const std::string& path, int64_t offset, int64_t size);

// Every path goes through here on its way to the system.
const char* Local(const std::string& path);
// A path that is not yet taken.
std::string TemporaryIn(const std::string& folder);

// `shown` is the name in messages.
Descriptor Open(const std::string& path, int flags, const std::string& shown, std::string_view action,
                mode_t mode = 0666);
struct stat StatusOf(const Descriptor& file, const std::string& path);
void RequireRegular(const std::string& path, const struct stat& status);
int64_t RegularFileSize(const Descriptor& file, const std::string& path);

void WriteAll(const Descriptor& file, std::string_view bytes, const std::string& path);
// Messages count the offset from `start`.
void ReadAll(const Descriptor& file, int64_t start, int64_t offset, std::span<char> out,
             const std::string& path);

}  // namespace boxwright::calls
