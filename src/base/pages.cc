#include "base/pages.h"

#include <fmt/format.h>
#include <sys/mman.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif

#include <memory>
#include <utility>

#include "base/error.h"

namespace boxwright {

void PreferHugePages([[maybe_unused]] void* start, [[maybe_unused]] size_t bytes) {
#ifdef MADV_HUGEPAGE
  constexpr size_t kHugePage = 2 << 20;
  if (std::align(kHugePage, kHugePage, start, bytes) != nullptr)
    madvise(start, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
#endif
}

Pages::Pages(int64_t floats) {
  if (floats == 0) return;
  const size_t bytes = floats * sizeof(float);
  void* address = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (address == MAP_FAILED) {
    throw Error("out-of-memory", "", fmt::format("the system refused {} MiB of memory", bytes >> 20),
                "give --memory a smaller figure, or use a smaller image or batch");
  }
  PreferHugePages(address, bytes);
  floats_ = {static_cast<float*>(address), static_cast<size_t>(floats)};
}

Pages::Pages(Pages&& other) noexcept : floats_(std::exchange(other.floats_, {})) {}

Pages& Pages::operator=(Pages&& other) noexcept {
  std::swap(floats_, other.floats_);
  return *this;
}

Pages::~Pages() {
  if (!floats_.empty()) munmap(floats_.data(), floats_.size_bytes());
}

void ReturnFreedMemory() {
#ifdef __GLIBC__
  mallopt(M_MMAP_THRESHOLD, 256 << 10);
  mallopt(M_TRIM_THRESHOLD, 1 << 20);
#endif
}

}  // namespace boxwright
