#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace boxwright {

inline constexpr int64_t kFloatBytes = sizeof(float);

// For a large buffer that is about to be filled: faults on small pages cost several times the filling.
void PreferHugePages(void* start, size_t bytes);

// A large array of floats, straight from the system: zeroed, aligned, on huge pages where they are
// offered, and costing memory only once touched.
class Pages {
 public:
  Pages() = default;
  explicit Pages(int64_t floats);
  Pages(Pages&& other) noexcept;
  Pages& operator=(Pages&& other) noexcept;
  ~Pages();

  std::span<float> span() { return floats_; }
  std::span<const float> span() const { return floats_; }

 private:
  std::span<float> floats_;
};

// Makes malloc hand large blocks back to the system when they are freed. Left alone, glibc keeps up to 64 MiB
// of them for each thread. It affects the whole process, so it is for main() to call.
void ReturnFreedMemory();

}  // namespace boxwright
