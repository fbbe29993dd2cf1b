#pragma once

#include <utility>

namespace boxwright {

// Owns an open file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  int get() const { return number_; }
  // For a caller that must see whether closing succeeds.
  int Release() { return std::exchange(number_, -1); }

 private:
  int number_;
};

}  // namespace boxwright
