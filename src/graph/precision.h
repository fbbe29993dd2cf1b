#pragma once

#include <optional>
#include <string_view>

namespace boxwright {

// Of stored activations and of the operands of convolutions. Sums and weights are floats in either.
enum class Precision { kF32, kBf16 };

constexpr std::string_view Name(Precision precision) { return precision == Precision::kF32 ? "f32" : "bf16"; }

constexpr std::optional<Precision> PrecisionNamed(std::string_view name) {
  for (const Precision precision : {Precision::kF32, Precision::kBf16}) {
    if (name == Name(precision)) return precision;
  }
  return std::nullopt;
}

}  // namespace boxwright
