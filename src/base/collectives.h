#pragma once

#include <cstddef>
#include <memory>
#include <span>

namespace boxwright {

// What the workers of a job do together. All must make the same calls in the same order, and all get the same
// bits.
class Collectives {
 public:
  virtual ~Collectives() = default;

  // In place. A sum that throws may still be under way, and then holds on to `owner`.
  virtual void Sum(std::span<float> values, const std::shared_ptr<void>& owner) = 0;
  virtual void Sum(std::span<double> values) = 0;
  // From the worker of rank `source` to the others.
  virtual void Broadcast(std::span<std::byte> bytes, int source) = 0;
};

}  // namespace boxwright
