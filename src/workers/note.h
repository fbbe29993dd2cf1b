#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/error.h"

namespace boxwright {

// What a worker keeps posted of itself. The primary reads all the notes, and the others read only its note,
// where `stops` and `failure` speak for the whole job.
struct Note {
  std::string token;  // Tells processes of one rank apart. Empty if none has come.
  int64_t beat = 0;
  std::string build;
  int size = 0;
  std::string address;

  int64_t waits_in = 0;  // The number of the collective, or 0.
  bool is_cut_off = false;
  bool stops = false;
  bool is_done = false;
  bool has_left = false;
  Findings failure;

  // The primary's alone.
  std::vector<int> awaited;
  std::vector<std::string> members;  // The tokens by rank, once all have come.

  std::string ToText() const;
  // One that cannot be read is as if nobody had come.
  static Note FromText(const std::string& text);
};

}  // namespace boxwright
