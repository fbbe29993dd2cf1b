boxwright_room(cpu USES base detection graph PRIVATE hwy::hwy)
# Kernels are compiled for AVX-512, AVX2 and the baseline. They keep vectors in arrays, which rules out SVE.
target_compile_definitions(boxwright_cpu PRIVATE
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SSE4|HWY_AVX3_DL|HWY_AVX3_ZEN4|HWY_AVX3_SPR|HWY_AVX10_2|HWY_ALL_SVE)")
