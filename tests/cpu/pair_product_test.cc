// Products in bf16, by the engine that this processor has and by the code of the others in software.

#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <span>
#include <thread>
#include <vector>

#include "base/random.h"
#include "cpu/matrices.h"
#include "cpu/software_engines.h"

namespace boxwright::cpu {
namespace {

constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

// A matrix with NaN between its rows, and a page that cannot be touched right after its last element.
class Fenced {
 public:
  explicit Fenced(Extent extent, bool turned = false, int64_t gap = 0) : extent_(extent) {
    const Extent stored = turned ? Extent{extent.channels, extent.rows} : extent;
    const int64_t stride = stored.channels + gap;
    const int64_t size = stored.rows * stride - gap;
    const int64_t page = sysconf(_SC_PAGESIZE);
    bytes_ = RoundUp(size * sizeof(float), page) + page;
    pages_ =
        static_cast<char*>(mmap(nullptr, bytes_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    EXPECT_EQ(mprotect(pages_ + bytes_ - page, page, PROT_NONE), 0);
    all_ = {reinterpret_cast<float*>(pages_), (bytes_ - page) / sizeof(float)};
    // NaN as a float and as either half.
    std::ranges::fill(all_, std::bit_cast<float>(~uint32_t{0}));
    rows_ = {all_.last(size).data(), stride};
    elements_ = turned ? Elements::Of(rows_).Transposed() : Elements::Of(rows_);
  }
  ~Fenced() { munmap(pages_, bytes_); }
  Fenced(const Fenced&) = delete;
  Fenced& operator=(const Fenced&) = delete;

  Rows<float> rows() const { return rows_; }
  Elements elements() const { return elements_; }
  float& operator()(int64_t row, int64_t column) const {
    return rows_.data[row * elements_.row_stride + column * elements_.column_stride];
  }
  int64_t Numbers() const {
    return std::ranges::count_if(all_, [](float value) { return !std::isnan(value); });
  }

  // Sets each element, and returns them rounded, row by row.
  template <typename Draw>
  std::vector<float> Fill(const Draw& draw) const {
    std::vector<float> rounded;
    for (int64_t row = 0; row < extent_.rows; ++row) {
      for (int64_t column = 0; column < extent_.channels; ++column) {
        rounded.push_back(RoundedToBfloat16((*this)(row, column) = draw()));
      }
    }
    return rounded;
  }

 private:
  Extent extent_;
  char* pages_;
  int64_t bytes_;
  std::span<float> all_;
  Rows<float> rows_;
  Elements elements_;
};

struct Case {
  int64_t m, n, k;
  bool packed, turn_a, turn_b, add;
};

enum class Engine { kChosen, kSoftwareAvx512, kSoftwareAmx };

class PairProduct : public ::testing::TestWithParam<Engine> {
 protected:
  // In stretches of any length and in any order, as threads would.
  void SetInPieces(PairedMatrix matrix, int64_t columns, Elements values) {
    std::vector<Range> stretches;
    for (int64_t row = 0; row < matrix.rows; row = stretches.back().end) {
      stretches.push_back({row, std::min(matrix.rows, row + Between(0, Between(1, 90)))});
    }
    if (Toss()) std::ranges::reverse(stretches);
    const int64_t cut = Between(0, (columns - 1) / PanelWidth()) * PanelWidth();
    for (const Range part : {Range{cut, columns}, Range{0, cut}}) {
      for (const Range rows : stretches)
        kernels_.set(matrix, rows, part, values.From(rows.begin, part.begin));
    }
  }

  void Check(const Case& c) {
    SCOPED_TRACE(::testing::Message() << c.m << " x " << c.n << " x " << c.k << ", packed " << c.packed
                                      << ", turned " << c.turn_a << c.turn_b << ", add " << c.add);
    const Fenced a({c.m, c.k}, c.turn_a, Between(0, 3));
    const Fenced b({c.k, c.n}, c.packed && c.turn_b, Between(0, 3));
    const Fenced result({c.m, c.n}, false, Between(0, 3));
    const Fenced room({1, PackedMatrix::Size({c.k, c.n}, Precision::kBf16)});
    // Whole numbers, so that every order of adding gives the same sum. Those of one side need rounding.
    const auto up_to = [&](int64_t most) {
      return [=, this] { return static_cast<float>(Between(-most, most)); };
    };
    const bool rounds_a = Toss();
    const std::vector<float> left = a.Fill(up_to(rounds_a ? 1500 : 4));
    const std::vector<float> right = b.Fill(up_to(rounds_a ? 4 : 1500));
    std::vector<float> expected = c.add ? result.Fill(up_to(100)) : std::vector<float>(c.m * c.n);
    for (int64_t i = 0; i < c.m; ++i) {
      for (int64_t p = 0; p < c.k; ++p) {
        for (int64_t j = 0; j < c.n; ++j) expected[i * c.n + j] += left[i * c.k + p] * right[p * c.n + j];
      }
    }

    const PairedMatrix matrix = {room.rows().data, c.k};
    if (c.packed) SetInPieces(matrix, c.n, b.elements());
    const int64_t cut = Between(0, (c.n - 1) / kTileSide) * kTileSide * Toss();
    for (const Range slice : {Range{cut, c.n}, Range{0, cut}}) {
      if (slice.size() == 0) continue;
      Lookahead lookahead;
      lookahead.Add({c.m, c.n}, result.rows());
      const Panels panels = c.packed ? matrix.From(slice.begin) : PanelsOf(b.rows().From(0, slice.begin));
      kernels_.multiply(
          {c.m, slice.size(), c.k, a.elements(), panels, result.rows().From(0, slice.begin), c.add},
          lookahead);
    }
    for (int64_t i = 0; i < c.m * c.n; ++i) {
      ASSERT_EQ(result(i / c.n, i % c.n), expected[i]) << "at " << i / c.n << ", " << i % c.n;
    }
    ASSERT_EQ(result.Numbers(), c.m * c.n) << "something was written outside the result";
  }

  int64_t Between(int64_t least, int64_t most) { return least + random_.Below(most - least + 1); }
  bool Toss() { return Between(0, 1) == 1; }

  const PairKernels& kernels_ =
      GetParam() == Engine::kChosen
          ? PairKernels::Get(ChosenBfloat16Engine())
          : InSoftware(GetParam() == Engine::kSoftwareAmx ? Bfloat16Engine::kAmx : Bfloat16Engine::kAvx512);
  Random random_{1};
};

TEST_P(PairProduct, IsExactAtEveryEdge) {
  for (int64_t side = 1; side <= 66 && !HasFailure(); ++side) {
    for (const bool turned : {false, true}) {
      Check({side, Between(1, 40), Between(1, 40), Toss(), turned, Toss(), Toss()});
      Check({Between(1, 40), side, Between(1, 40), Toss(), Toss(), turned, Toss()});
      Check({Between(1, 40), Between(1, 40), side, Toss(), turned, turned, Toss()});
    }
  }
}

TEST_P(PairProduct, IsExactAcrossBlocks) {
  // Several layers; several blocks of columns, with strips that are kept and with too many to keep.
  for (const Case& c : std::initializer_list<Case>{{35, 40, 1101, true, false, false, false},
                                                   {17, 33, 1025, true, true, true, true},
                                                   {20, 50, 777, false, true, false, true},
                                                   {33, 530, 512, true, false, true, false},
                                                   {50, 1050, 255, true, false, false, true},
                                                   {63, 150, 256, false, true, false, false},
                                                   {128, 131, 250, false, true, false, true},
                                                   {150, 140, 256, false, false, false, true},
                                                   {100, 1100, 27, false, true, false, false}}) {
    Check(c);
  }
}

TEST_P(PairProduct, RoundsBothSidesToTheNearestEvenAndKeepsWhatIsNotFinite) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  const std::vector<std::pair<float, float>> cases = {{257, 256},
                                                      {259, 260},
                                                      {257.01F, 258},
                                                      {-258.99F, -258},
                                                      {0x1.FFFFp100F, 0x1p101F},
                                                      {std::numeric_limits<float>::max(), kInfinity},
                                                      {-kInfinity, -kInfinity},
                                                      {kNan, kNan},
                                                      {std::bit_cast<float>(0x7F800001U), kNan},
                                                      {std::bit_cast<float>(0x7FFFFFFFU), kNan}};
  for (const auto& [value, rounded] : cases) {
    const std::array<float, 2> given = {0, value};
    const std::array<float, 2> ones = {1, 1};
    std::vector<float> room(PackedMatrix::Size({2, 1}, Precision::kBf16));
    const PairedMatrix lone_rows = {room.data(), 2};
    for (const int row : {0, 1}) kernels_.set(lone_rows, {row, row + 1}, {0, 1}, {&given[row], 1});
    for (const auto& [a, b] :
         {std::pair{given.data(), PanelsOf({ones.data(), 1})},
          std::pair{ones.data(), PanelsOf({given.data(), 1})}, std::pair{ones.data(), lone_rows.From(0)}}) {
      float result = 0;
      Lookahead nothing;
      kernels_.multiply({1, 1, 2, {a, 2}, b, {&result, 1}}, nothing);
      EXPECT_TRUE(std::isnan(rounded) ? std::isnan(result) : result == rounded)
          << value << " gave " << result;
    }
  }
}

TEST_P(PairProduct, RunsOnAnyThread) {
  std::thread([&] { Check({40, 40, 40, true, false, false, false}); }).join();
}

std::string NameOf(const ::testing::TestParamInfo<Engine>& engine) {
  return std::array{"Chosen", "SoftwareAvx512", "SoftwareAmx"}.at(engine.index);
}

INSTANTIATE_TEST_SUITE_P(Engines, PairProduct,
                         ::testing::Values(Engine::kChosen, Engine::kSoftwareAvx512, Engine::kSoftwareAmx),
                         NameOf);

TEST(PackedMatrix, MultipliesInItsOwnPrecisionOnly) {
  const float weight = 257;
  const float one = 1;
  for (const auto& [precision, other] :
       {std::pair{Precision::kF32, Precision::kBf16}, std::pair{Precision::kBf16, Precision::kF32}}) {
    std::vector<float> room(PackedMatrix::Size({2, 1}, precision));
    const PackedMatrix matrix(room.data(), 2, precision);
    matrix.Set({0, 2}, {0, 1}, {&weight, 0});
    float result = 0;
    const Product product = {1, 1, 2, {&one, 1, 0}, matrix.From(0), {&result, 1}};
    Multiply(product, precision);
    EXPECT_EQ(result, precision == Precision::kF32 ? 514 : 512);
    EXPECT_THROW(Multiply(product, other), std::logic_error);
  }
}

}  // namespace
}  // namespace boxwright::cpu
