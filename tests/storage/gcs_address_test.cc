#include <gmock/gmock.h>

#include <array>
#include <string>
#include <vector>

#include "base/random.h"
#include "storage/files.h"
#include "storage/gcs/address.h"
#include "support/errors.h"

namespace boxwright {
namespace {

using gcs::Address;
using testing::ErrorText;
using ::testing::HasSubstr;

TEST(Address, EverySpellingOfAnObjectGivesOneUrl) {
  Random random(1);
  const std::array<std::string, 4> detours = {"/", "//", "/./", "/x/../"};
  for (int round = 0; round < 200; ++round) {
    std::string plain = "gs://my.bucket_1";
    std::string written = round % 2 == 0 ? plain : "/gcs/my.bucket_1";
    for (int level = 0; level <= round % 5; ++level) {
      const std::string name = "é *" + std::to_string(random.Below(100));
      plain += "/" + name;
      written += detours.at(random.Below(detours.size())) + name;
    }
    EXPECT_EQ(Address(written).Url(), plain) << written;
    EXPECT_EQ(Address(written + "/").Prefix(), Address(plain).name + "/");
  }
  EXPECT_EQ(Address("gs://bucket/..").name, "");
}

TEST(Address, RefusesWhatCannotBeAName) {
  for (const std::string& path : std::vector<std::string>{
           "gs://", "gs:///a", "gs://ab", "gs://Bucket", "gs://-bucket", "gs://bucket_/a", "gs://a b c",
           "gs://" + std::string(64, 'a'), "gs://bucket/a\nb", "gs://bucket/\xff"}) {
    EXPECT_THAT(ErrorText([&] { Exists(path); }), HasSubstr("[cloud-address]")) << path;
  }
}

TEST(Address, OnlyBucketsAreInTheCloud) {
  EXPECT_TRUE(IsCloudPath("/gcs/no-such-bucket/a"));
  for (const char* path : {"/gcs", "/gcs/", "/gcsfuse/a", "gcs/a", "s3://bucket/a"})
    EXPECT_FALSE(IsCloudPath(path)) << path;
}

// Other tests rely on this when they load configs that name buckets.
TEST(Address, TestsHaveNoCredentials) {
  EXPECT_THAT(ErrorText([] { Exists("gs://bucket/a"); }), HasSubstr("[cloud-credentials]"));
  EXPECT_EQ(CloudMemoryBytes(), 0);
}

}  // namespace
}  // namespace boxwright
