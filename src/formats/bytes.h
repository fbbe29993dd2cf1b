#pragma once

#include <bit>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

// The integers and checksums that the file formats share.

namespace boxwright {

static_assert(std::endian::native == std::endian::little, "numbers are stored as they lie in memory");

// `bytes` must be long enough.
template <typename T>
T LoadFixed(std::string_view bytes) {
  T value{};
  bytes.copy(reinterpret_cast<char*>(&value), sizeof(T));
  return value;
}

template <typename T>
std::string FixedBytes(T value) {
  return {reinterpret_cast<const char*>(&value), sizeof(T)};
}

template <typename T>
std::span<char> WritableBytes(std::span<T> values) {
  return {reinterpret_cast<char*>(values.data()), values.size_bytes()};
}

template <typename T>
std::string_view BytesOf(std::span<T> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

std::string VarintBytes(uint64_t value);
// Takes a varint off the front; nothing if none is there.
std::optional<uint64_t> TakeVarint(std::string_view& bytes);

// CRC-32C, scrambled as TensorFlow and LevelDB store it.
uint32_t MaskedCrc(std::string_view bytes);

// The size of a tensor; nothing if a dimension is negative or the product overflows.
std::optional<int64_t> TensorBytes(std::span<const int64_t> shape, int64_t element_bytes);

}  // namespace boxwright
