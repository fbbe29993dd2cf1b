#pragma once

#include <cstdint>
#include <string_view>

namespace boxwright {

// The SplitMix64 finaliser: a bijection in which every input bit reaches every output bit.
constexpr uint64_t Mix(uint64_t z) {
  z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9;
  z = (z ^ (z >> 27)) * 0x94D049BB133111EB;
  return z ^ (z >> 31);
}

// FNV-1a.
constexpr uint64_t Hash(std::string_view text) {
  uint64_t hash = 0xCBF29CE484222325;
  for (const char c : text) hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001B3;
  return hash;
}

// Counter-based random numbers. A stream depends only on its key, so work can be done on any
// thread, in any order, and a run resumes without saving a generator.
class Random {
 public:
  explicit Random(uint64_t key) : key_(key) {}

  // An independent stream for a purpose or a position: Random(seed).Fork("augment").Fork(17).
  Random Fork(uint64_t label) const { return Random(Mix(Mix(key_ + kStride) ^ label)); }
  Random Fork(std::string_view label) const { return Fork(Hash(label)); }

  uint64_t Bits() { return Mix(key_ + ++count_ * kStride); }
  // In [0, 1).
  float Uniform() { return static_cast<float>(Bits() >> 40) * 0x1p-24F; }
  float Uniform(float low, float high) { return low + (high - low) * Uniform(); }
  // In [0, bound).
  uint64_t Below(uint64_t bound) { return static_cast<uint64_t>((__uint128_t{Bits()} * bound) >> 64); }
  // Mean 0, deviation 1.
  float Normal();

 private:
  static constexpr uint64_t kStride = 0x9E3779B97F4A7C15;

  uint64_t key_;
  uint64_t count_ = 0;
};

}  // namespace boxwright
