// Kernels that store Bfloat16 must do what the float ones do, and round only as they store.

#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <vector>

#include "base/random.h"
#include "cpu/kernels/tensor_kernels.h"

namespace boxwright::cpu {
namespace {

constexpr int64_t kRows = 15;
// Wider than any extent, so that a store past the last channel shows.
constexpr int64_t kStride = 40;

float Widen(Bfloat16 half) { return std::bit_cast<float>(static_cast<uint32_t>(half) << 16); }

// The same numbers in both types, and a second float copy.
struct Tile {
  std::vector<Bfloat16> halves;
  std::vector<float> floats;
  std::vector<float> spare;

  explicit Tile(uint64_t seed) {
    Random random(seed);
    for (int i = 0; i < kRows * kStride; ++i) {
      halves.push_back(static_cast<Bfloat16>(std::bit_cast<uint32_t>(3 * random.Normal()) >> 16));
      floats.push_back(Widen(halves.back()));
    }
    spare = floats;
  }

  Rows<Bfloat16> Halves() { return {halves.data(), kStride}; }
  Rows<float> Floats() { return {floats.data(), kStride}; }
  Rows<float> Spare() { return {spare.data(), kStride}; }

  // To nearest: cutting off the low bits would be up to twice as far out, and always towards zero.
  void ExpectRounded() const {
    for (size_t i = 0; i < floats.size(); ++i) {
      const float half_step = floats[i] == 0 ? 0 : std::ldexp(1.F, std::ilogb(floats[i]) - 8);
      ASSERT_NEAR(Widen(halves[i]), floats[i], half_step) << "at " << i;
    }
  }
};

class Bfloat16Kernels : public ::testing::TestWithParam<int> {
 protected:
  const TensorKernels<Bfloat16>& narrow_ = TensorKernels<Bfloat16>::Get();
  const TensorKernels<float>& wide_ = TensorKernels<float>::Get();
  Extent extent_ = {kRows, GetParam()};
  Tile raw_{1}, incoming_{2}, out_{3}, sums_{4}, coefficients_{5};
  Rows<float> per_channel_ = coefficients_.Floats();
  Affine affine_ = {per_channel_[0], per_channel_[1], per_channel_[2], 0, 6};
};

TEST_P(Bfloat16Kernels, Activate) {
  narrow_.activate(extent_, raw_.Halves(), affine_, out_.Spare());
  wide_.activate(extent_, raw_.Floats(), affine_, out_.Floats());
  EXPECT_EQ(out_.spare, out_.floats);
}

TEST_P(Bfloat16Kernels, AddMoments) {
  narrow_.add_moments(extent_, raw_.Halves(), {per_channel_[0], sums_.Spare()[0], sums_.Spare()[1]});
  wide_.add_moments(extent_, raw_.Floats(), {per_channel_[0], sums_.Floats()[0], sums_.Floats()[1]});
  EXPECT_EQ(sums_.spare, sums_.floats);
}

TEST_P(Bfloat16Kernels, Deposit) {
  for (const bool add : {false, true}) {
    Tile gradient(6);
    narrow_.deposit(extent_, incoming_.Floats(),
                    {raw_.Halves(), affine_, add, gradient.Halves(), {sums_.Spare()[0], sums_.Spare()[1]}});
    wide_.deposit(extent_, incoming_.Floats(),
                  {raw_.Floats(), affine_, add, gradient.Floats(), {sums_.Floats()[0], sums_.Floats()[1]}});
    gradient.ExpectRounded();
    EXPECT_EQ(sums_.spare, sums_.floats);
  }
}

TEST_P(Bfloat16Kernels, FormGradient) {
  for (const GradientForm form : {GradientForm{per_channel_[0], per_channel_[1], per_channel_[2]},
                                  GradientForm{per_channel_[0], nullptr, nullptr}}) {
    narrow_.form_gradient(extent_, incoming_.Halves(), raw_.Halves(), form, out_.Spare());
    wide_.form_gradient(extent_, incoming_.Floats(), raw_.Floats(), form, out_.Floats());
    EXPECT_EQ(out_.spare, out_.floats);
  }
}

TEST_P(Bfloat16Kernels, ScaleInto) {
  for (const bool add : {false, true}) {
    Tile out(6);
    narrow_.scale_into(extent_, incoming_.Floats(), 0.3F, add, out.Halves());
    wide_.scale_into(extent_, incoming_.Floats(), 0.3F, add, out.Floats());
    out.ExpectRounded();
  }
}

TEST_P(Bfloat16Kernels, Copy) {
  narrow_.copy(extent_, raw_.Halves(), out_.Spare());
  wide_.copy(extent_, raw_.Floats(), out_.Floats());
  EXPECT_EQ(out_.spare, out_.floats);
}

INSTANTIATE_TEST_SUITE_P(Channels, Bfloat16Kernels, ::testing::Values(3, 16, 37));

}  // namespace
}  // namespace boxwright::cpu
