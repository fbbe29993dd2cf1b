#include "cpu/software_engines.h"

#include <bit>
#include <cmath>

#include "cpu/software_tiles.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/software_engines.cc"
#include <hwy/foreach_target.h>

#include "cpu/kernels/pair_products-inl.h"

HWY_BEFORE_NAMESPACE();
namespace boxwright::cpu::HWY_NAMESPACE {
namespace {

using Words = std::array<float, kLanes>;

Words WordsOf(Vector vector) {
  Words words;
  hn::StoreU(vector, Floats(), words.data());
  return words;
}

struct SoftwareAvx512Bf16 {
  static constexpr int kParts = 1;

  // VCVTNE2PS2BF16
  static HWY_NOINLINE Vector Narrow(Vector low, Vector high) {
    const std::array<Words, 2> floats = {WordsOf(low), WordsOf(high)};
    std::array<uint16_t, 2 * kLanes> halves;
    for (int i = 0; i < 2 * kLanes; ++i) {
      halves[i] = std::bit_cast<uint32_t>(RoundedToBfloat16(floats[i / kLanes][i % kLanes])) >> 16;
    }
    return hn::LoadU(Floats(), std::bit_cast<Words>(halves).data());
  }

  static Vector Part(Vector pairs, int /*part*/) { return pairs; }

  // VDPBF16PS
  static HWY_NOINLINE Vector MulAdd(Vector a, Vector b, Vector sums) {
    const Words left = WordsOf(a);
    const Words right = WordsOf(b);
    Words result = WordsOf(sums);
    for (int i = 0; i < kLanes; ++i) {
      for (const int half : {1, 0}) result[i] += HalfOf(left[i], half) * HalfOf(right[i], half);
    }
    return hn::LoadU(Floats(), result.data());
  }
};

}  // namespace

const PairKernels* SoftwareTable(Bfloat16Engine engine) {
  return engine == Bfloat16Engine::kAmx ? &kPairKernels<TileEngine<SoftwareAvx512Bf16, SoftwareTiles>>
                                        : &kPairKernels<VectorEngine<SoftwareAvx512Bf16>>;
}

}  // namespace boxwright::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace boxwright::cpu {

const PairKernels& InSoftware(Bfloat16Engine engine) {
  HWY_EXPORT(SoftwareTable);
  return *HWY_DYNAMIC_DISPATCH(SoftwareTable)(engine);
}

float RoundedToBfloat16(float value) {
  constexpr int kDigits = 8;
  int exponent = 0;
  const float fraction = std::frexp(value, &exponent);
  return std::ldexp(std::nearbyint(fraction * (1 << kDigits)), exponent - kDigits);
}

}  // namespace boxwright::cpu
#endif
