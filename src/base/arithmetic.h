#pragma once

#include <cstdint>

namespace boxwright {

// For a value that is not negative.
constexpr int64_t DivideUp(int64_t value, int64_t divisor) { return (value + divisor - 1) / divisor; }
constexpr int64_t RoundUp(int64_t value, int64_t multiple) { return DivideUp(value, multiple) * multiple; }

inline constexpr int64_t kMiB = 1 << 20;
// What is needed is shown rounded up, and what is allowed rounded down.
constexpr int64_t MibNeeded(int64_t bytes) { return DivideUp(bytes, kMiB); }

// A half-open range of indices.
struct Range {
  int64_t begin = 0;
  int64_t end = 0;

  constexpr int64_t size() const { return end - begin; }
};

// Part `index` of [0, total), cut into `parts` that differ in size by one at most.
constexpr Range EvenPart(int64_t total, int64_t parts, int64_t index) {
  return {total * index / parts, total * (index + 1) / parts};
}

}  // namespace boxwright
