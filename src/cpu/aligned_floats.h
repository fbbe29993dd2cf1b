#pragma once

#include <cstddef>
#include <new>
#include <vector>

#include "cpu/kernels/rows.h"

namespace boxwright::cpu {

// NOLINTBEGIN(readability-identifier-naming): the standard's names.
template <typename T>
struct LineAllocator {
  using value_type = T;
  static constexpr std::align_val_t kAlignment{kLineFloats * sizeof(float)};

  T* allocate(size_t count) { return static_cast<T*>(::operator new(count * sizeof(T), kAlignment)); }
  void deallocate(T* data, size_t) { ::operator delete(data, kAlignment); }
  bool operator==(const LineAllocator&) const = default;
};
// NOLINTEND(readability-identifier-naming)

// They start on a cache line. A vector that straddles two takes twice as long to load.
using AlignedFloats = std::vector<float, LineAllocator<float>>;

}  // namespace boxwright::cpu
