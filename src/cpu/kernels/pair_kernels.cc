#include "cpu/kernels/pair_kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/pair_kernels.cc"
#include <hwy/foreach_target.h>

#include "cpu/kernels/pair_products-inl.h"

HWY_BEFORE_NAMESPACE();
namespace boxwright::cpu::HWY_NAMESPACE {
namespace {

// Without instructions for bf16, each half of a pair is widened to a float.
struct Widening {
  static constexpr int kParts = 2;

  static HWY_INLINE Vector Narrow(Vector low, Vector high) {
    return hn::BitCast(Floats(), hn::OrderedDemote2To(Halves(), low, high));
  }
  static HWY_INLINE Vector Part(Vector pairs, int part) {
    const auto halves = hn::BitCast(Halves(), pairs);
    return part == 0 ? hn::PromoteEvenTo(Floats(), halves) : hn::PromoteOddTo(Floats(), halves);
  }
  static HWY_INLINE Vector MulAdd(Vector a, Vector b, Vector sums) { return hn::MulAdd(a, b, sums); }

 private:
  using Halves = hn::Repartition<hwy::bfloat16_t, Floats>;
};

#if HWY_TARGET == HWY_AVX3
// In assembly, since Highway has these only in targets that would need more of the processor, and for which
// every kernel would be compiled once more.
struct Avx512Bf16 {
  static constexpr int kParts = 1;

  static HWY_INLINE Vector Narrow(Vector low, Vector high) {
    Vector halves;
    asm("vcvtne2ps2bf16 %1, %2, %0" : "=v"(halves.raw) : "v"(low.raw), "v"(high.raw));
    return halves;
  }
  static HWY_INLINE Vector Part(Vector pairs, int /*part*/) { return pairs; }
  static HWY_INLINE Vector MulAdd(Vector a, Vector b, Vector sums) {
    asm("vdpbf16ps %1, %2, %0" : "+v"(sums.raw) : "v"(a.raw), "v"(b.raw));
    return sums;
  }
};

// In assembly, since GCC's intrinsics do not tell it that a load reads memory. The compiler does not know of
// tiles, so `volatile` keeps these in order.
struct AmxTiles {
  static HWY_INLINE void Configure(const TileConfig& config) { asm volatile("ldtilecfg %0" : : "m"(config)); }
  static HWY_INLINE void Release() { asm volatile("tilerelease"); }

  template <int kTile>
  static HWY_INLINE void Clear() {
    asm volatile("tilezero %%tmm%c0" : : "i"(kTile));
  }
  template <int kTile>
  static HWY_INLINE void Load(Rows<const float> from) {
    asm volatile("tileloadd (%0,%1,4), %%tmm%c2" : : "r"(from.data), "r"(from.stride), "i"(kTile) : "memory");
  }
  // A load that leaves the first cache to the other operand.
  template <int kTile>
  static HWY_INLINE void Stream(Rows<const float> from) {
    asm volatile("tileloaddt1 (%0,%1,4), %%tmm%c2"
                 :
                 : "r"(from.data), "r"(from.stride), "i"(kTile)
                 : "memory");
  }
  template <int kTile>
  static HWY_INLINE void Store(Rows<float> to) {
    asm volatile("tilestored %%tmm%c2, (%0,%1,4)" : : "r"(to.data), "r"(to.stride), "i"(kTile) : "memory");
  }
  template <int kSums, int kLeft, int kRight>
  static HWY_INLINE void MulAdd() {
    asm volatile("tdpbf16ps %%tmm%c2, %%tmm%c1, %%tmm%c0" : : "i"(kSums), "i"(kLeft), "i"(kRight));
  }
};
#endif

}  // namespace

const PairKernels* PairTable([[maybe_unused]] Bfloat16Engine engine) {
#if HWY_TARGET == HWY_AVX3
  if (engine == Bfloat16Engine::kAmx) return &kPairKernels<TileEngine<Avx512Bf16, AmxTiles>>;
  if (engine == Bfloat16Engine::kAvx512) return &kPairKernels<VectorEngine<Avx512Bf16>>;
#endif
  return &kPairKernels<VectorEngine<Widening>>;
}

}  // namespace boxwright::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace boxwright::cpu {

const PairKernels& PairKernels::Get(Bfloat16Engine engine) {
  HWY_EXPORT(PairTable);
  return *HWY_DYNAMIC_DISPATCH(PairTable)(engine);
}

}  // namespace boxwright::cpu
#endif
