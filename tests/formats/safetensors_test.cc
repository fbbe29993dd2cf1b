#include "formats/safetensors.h"

#include <gmock/gmock.h>

#include <cmath>

#include "formats/bytes.h"
#include "storage/writers.h"
#include "support/errors.h"
#include "support/files.h"

namespace boxwright::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

SafetensorsReader Open(const std::string& header, std::string_view data) {
  const TemporaryFolder folder;
  WriteFile(folder / "x", (FixedBytes<uint64_t>(header.size()) + header).append(data));
  return SafetensorsReader(folder / "x");
}

TEST(Safetensors, ReadsTheRecordedCases) {
  REQUIRE_SHARED();
  const SafetensorsReader coco(SharedPath("parity/coco_metrics/expected.safetensors"));
  EXPECT_THAT(coco.Read<int64_t>("seed"), ElementsAre(1));
  EXPECT_THAT(coco.ReadAsFloat("seed"), ElementsAre(1));
  EXPECT_FLOAT_EQ(coco.ReadAsFloat("metrics").at(11), coco.Read<double>("metrics").at(11));
  EXPECT_THAT(coco.ReadAsFloat("truth/is_crowd"), ::testing::Each(::testing::AnyOf(0, 1)));
  EXPECT_THAT(ErrorText([&] { coco.Read<float>("metrics"); }), HasSubstr("metrics is F64, not F32"));
  EXPECT_THAT(ErrorText([&] { coco.Get("absent"); }), HasSubstr("[tensor-missing]"));

  const SafetensorsReader ssd(SharedPath("parity/ssd_mobilenet_v2_025/expected.safetensors"));
  EXPECT_THAT(ssd.Get("input/images").shape, ElementsAre(2, 150, 150, 3));
  EXPECT_THAT(ssd.ReadAsFloat("input/true_shapes"), ElementsAre(150, 150, 3, 150, 150, 3));
  EXPECT_FLOAT_EQ(ssd.Read<float>("before/norm").at(24), 2.2860365F);
}

TEST(Safetensors, WidensHalves) {
  const std::array<uint16_t, 8> bits = {0x3C00, 0xC100, 0x7BFF, 0x0001, 0xFC00, 0x7E00, 0x3F80, 0xC049};
  const SafetensorsReader reader = Open(R"({"__metadata__": {"format": "pt"},
                                           "h": {"dtype": "F16", "shape": [2, 3], "data_offsets": [0, 12]},
                                           "b": {"dtype": "BF16", "shape": [2], "data_offsets": [12, 16]}})",
                                        BytesOf(std::span<const uint16_t>(bits)));
  EXPECT_THAT(reader.ReadAsFloat("h"), ElementsAre(1, -2.5F, 65504, 0x1p-24F, -INFINITY, ::testing::IsNan()));
  EXPECT_THAT(reader.ReadAsFloat("b"), ElementsAre(1, -3.140625F));
  EXPECT_EQ(reader.metadata().at("format"), "pt");
}

TEST(Safetensors, RefusesMalformedHeaders) {
  const auto tensor = [](const std::string& shape, const std::string& offsets) {
    return R"({"x": {"dtype": "F32", "shape": )" + shape + R"(, "data_offsets": )" + offsets + "}}";
  };
  for (const std::string& header :
       std::vector<std::string>{"", "[]", R"({"x": 1})", std::string(100'000, '['), tensor("[2]", "[0, 8]"),
                                tensor("[1]", "[4, 0]"), tensor("[1]", "[0]"), tensor("[2]", "[0, 4]"),
                                tensor("[1.5]", "[0, 4]"), tensor("[1]", "[0, 1e99]"),
                                tensor("[-1, -1]", "[0, 4]"), tensor("[4611686018427387905]", "[0, 4]")}) {
    EXPECT_THAT(ErrorText([&] { Open(header, "1234").ReadAsFloat("x"); }), HasSubstr("[not-safetensors]"))
        << header.substr(0, 80);
  }
  EXPECT_EQ(Open(tensor("[]", "[0, 4]"), "1234").ReadAsFloat("x").size(), 1);
}

}  // namespace
}  // namespace boxwright::testing
