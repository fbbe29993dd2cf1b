#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace boxwright::cloud {

// A value of a job file, or a block or list of them, which remembers where it was written.
struct Field {
  enum class Kind : uint8_t { kAbsent, kText, kCount, kFlag, kList, kBlock };

  Kind kind = Kind::kAbsent;
  std::string name;     // Its key in the block that holds it.
  std::string written;  // What messages call it: the key that the user wrote.
  std::string place;    // "job.yaml:3:5".
  std::string text;     // Of a single value.
  std::vector<Field> items;

  explicit operator bool() const { return kind != Kind::kAbsent; }
  // One that is absent, if the block has no such member.
  const Field& operator[](std::string_view key) const;
  // 0 if it is absent.
  int64_t count() const { return kind == Kind::kCount ? std::stoll(text) : 0; }
  std::vector<std::string> Texts() const;

  // The member, which is added as an empty one of this kind if there is none.
  Field& Member(std::string_view key, Kind new_kind = Kind::kBlock);
  // Takes over a value with its place. One that is absent removes the member.
  void Set(std::string_view key, Field value);
  void Set(std::string_view key, Kind new_kind, std::string new_text);
  // A value that is blamed on this one's place.
  Field Derived(Kind new_kind, std::string new_text = "") const;

  // The message is its name and value, then `cause`.
  Finding Fault(Severity severity, std::string code, std::string_view cause, std::string fix) const;
};

std::string ToYaml(const Field& field);
std::string ToJsonText(const Field& field);

}  // namespace boxwright::cloud
