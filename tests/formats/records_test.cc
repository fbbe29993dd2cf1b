#include <gmock/gmock.h>
#include <zlib.h>

#include <numeric>

#include "formats/bytes.h"
#include "formats/damage.h"
#include "formats/events.h"
#include "formats/example.h"
#include "formats/tfrecord.h"
#include "storage/files.h"
#include "storage/input_file.h"
#include "storage/system/scratch_file.h"
#include "storage/writers.h"
#include "support/errors.h"
#include "support/files.h"

namespace boxwright::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

std::vector<std::string> ReadAll(const std::string& path) {
  const InputFile file(path);
  std::vector<std::string> records;
  ScanRecords(file,
              [&](int64_t offset) { records.push_back(ReadRecord(file, offset, std::ssize(records))); });
  return records;
}

std::string ErrorReading(const std::string& bytes) {
  const TemporaryFolder folder;
  WriteFile(folder / "x.record", bytes);
  return ErrorText([&] { ReadAll(folder / "x.record"); });
}

// A length-delimited protobuf field.
std::string Field(int number, const std::string& bytes) {
  return VarintBytes(number * 8 + 2) + VarintBytes(bytes.size()) + bytes;
}

// A tf.Example of one feature. Messages that are joined merge, the later feature winning.
std::string OneFeature(const std::string& key, int kind, const std::string& list) {
  return Field(1, Field(1, Field(1, key) + Field(2, Field(kind, list))));
}

TEST(Records, AgreeWithTensorFlowOnEveryWritersFiles) {
  REQUIRE_SHARED();
  struct Totals {
    std::string folder;
    int64_t records = 0, boxes = 0, image_bytes = 0, texts = 0, label_sum = 0;
    double xmax_sum = 0;
  };
  // As TensorFlow 2.19 reads them.
  const std::vector<Totals> all = {{"cvat_datumaro", 3, 4, 1893, 4, 11, 1.5000},
                                   {"generate_tfrecord_blocks", 16, 20, 1174536, 20, 40, 9.4422},
                                   {"generate_tfrecord_seats", 13, 47, 226270, 47, 47, 29.0107},
                                   {"generate_tfrecord_steel", 8, 1356, 2376945, 1356, 5003, 724.7423},
                                   {"labelme_coco_masks", 7, 7, 390397, 7, 0, 5.0613},
                                   {"official_coco", 14, 40, 2185466, 40, 0, 25.2840},
                                   {"official_pets", 10, 10, 867632, 10, 240, 7.5180},
                                   {"roboflow_chess", 29, 376, 732106, 376, 2870, 183.2812},
                                   {"vott_traffic_lights", 7, 18, 396648, 18, 34, 10.2837}};
  for (Totals left : all) {
    for (const std::string& path : Glob(SharedPath("corpus/records/" + left.folder + "/*record*"))) {
      std::string framed;
      for (const std::string& record : ReadAll(path)) {
        const Example example = ParseExample(record, path);
        EXPECT_TRUE(ParseExample(SerializeExample(example), path) == example);
        framed += FrameRecord(record);
        left.records -= 1;
        left.boxes -= std::ssize(example.boxes);
        left.image_bytes -= std::ssize(example.encoded_image);
        left.texts -= std::ssize(example.class_texts);
        left.label_sum -= std::reduce(example.class_labels.begin(), example.class_labels.end());
        for (const Box& box : example.boxes) left.xmax_sum -= box.xmax;
      }
      EXPECT_TRUE(framed == Contents(path)) << path;
    }
    EXPECT_THAT((std::vector{left.records, left.boxes, left.image_bytes, left.texts, left.label_sum}),
                ::testing::Each(0))
        << left.folder;
    EXPECT_NEAR(left.xmax_sum, 0, 1e-4) << left.folder;
  }
}

TEST(Records, WriterRoundTripsEmptyFilesAndRecords) {
  const TemporaryFolder folder;
  RecordWriter(folder / "none").Commit();
  EXPECT_THAT(ReadAll(folder / "none"), IsEmpty());
  RecordWriter writer(folder / "two");
  writer.Write("");
  writer.Write("second");
  writer.Commit();
  EXPECT_THAT(ReadAll(folder / "two"), ElementsAre("", "second"));
}

TEST(Records, EveryChangedByteAndEveryCutIsReportedWithItsRecord) {
  const std::string first = FrameRecord("first");
  const std::string good = first + FrameRecord("second");
  for (size_t position = first.size(); position < good.size(); ++position) {
    std::string changed = good;
    changed[position] ^= 0x40;
    EXPECT_THAT(ErrorReading(changed),
                AllOf(HasSubstr("x.record, record 2"), HasSubstr("[record-checksum]")));
    if (position == first.size()) continue;
    EXPECT_THAT(ErrorReading(good.substr(0, position)),
                AllOf(HasSubstr("record 2"), HasSubstr("[record-truncated]")));
  }
}

TEST(Records, SayWhatAFileIsInstead) {
  const std::string rest(30, 'x');
  EXPECT_THAT(ErrorReading("version git-lfs" + rest), HasSubstr("Git LFS"));
  EXPECT_THAT(ErrorReading("item { id: 1 name: 'cat' }"), HasSubstr("[not-a-record-file]"));
  EXPECT_THAT(ErrorReading("x"), HasSubstr("[not-a-record-file]"));
  const std::string huge = FixedBytes(UINT64_MAX);
  EXPECT_THAT(ErrorReading(huge + FixedBytes(MaskedCrc(huge))), HasSubstr("[record-too-large]"));
}

// `window_bits` as zlib takes them: 15 for ZLIB, 31 for GZIP.
std::string Packed(std::string plain, int window_bits) {
  z_stream stream{};
  deflateInit2(&stream, 6, Z_DEFLATED, window_bits, 8, Z_DEFAULT_STRATEGY);
  std::string packed(deflateBound(&stream, plain.size()), '\0');
  stream.next_in = reinterpret_cast<Bytef*>(plain.data());
  stream.avail_in = plain.size();
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = packed.size();
  deflate(&stream, Z_FINISH);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}

std::string Unpacked(const std::string& bytes) {
  const TemporaryFolder folder;
  WriteFile(folder / "x", bytes);
  const InputFile file(folder / "x");
  if (!IsCompressed(file)) return bytes;
  ScratchFile plain;
  Unpack(file, plain);
  return InputFile("", plain, 0, plain.size()).Read(0, plain.size());
}

TEST(Records, CompressedFilesUnpackToThePlainOnes) {
  Random random(1);
  for (const int size : {0, 100, (1 << 18) - 16, 700'000}) {
    std::string payload(size, '\0');
    for (char& byte : payload) byte = static_cast<char>(random.Below(size % 3 == 0 ? 3 : 256));
    const std::string plain = FrameRecord(payload);
    EXPECT_TRUE(Unpacked(Packed(plain, 15)) == plain);
    EXPECT_TRUE(Unpacked(Packed(plain, 31) + Packed(plain, 31)) == plain + plain);
  }
  // This length starts with the bytes of a GZIP file.
  const std::string plain = FrameRecord(std::string(0x088b1f, 'x'));
  EXPECT_TRUE(Unpacked(plain) == plain);
}

TEST(Records, BadCompressedFilesAreRefused) {
  const auto error_of = [](const std::string& bytes) { return ErrorText([&] { Unpacked(bytes); }); };
  std::string packed = Packed(FrameRecord("payload"), 31);
  for (size_t size = 2; size < packed.size(); ++size)
    EXPECT_THAT(error_of(packed.substr(0, size)), HasSubstr("[record-truncated]"));
  packed[packed.size() - 6] ^= 1;
  EXPECT_THAT(error_of(packed), HasSubstr("[record-checksum]"));
  EXPECT_THAT(error_of(Packed(std::string(1000, 'x'), 31)), HasSubstr("[not-a-record-file]"));
}

Example FullExample() {
  return {.encoded_image = "\xff\xd8",
          .format = "jpeg",
          .filename = "caf\xe9.jpg",
          .source_id = "7",
          .height = 3,
          .width = 4,
          .boxes = {{0.1F, 0.2F, 0.3F, 0.4F}, {0, 0, 1, 1}},
          .class_texts = {"cat", ""},
          .class_labels = {1, -2},
          .is_crowd = {0, 1},
          .difficult = {1, 0},
          .group_of = {1, 1},
          .areas = {5, 6},
          .weights = {0.5F, 1}};
}

TEST(Example, RoundTripsEveryField) {
  EXPECT_TRUE(ParseExample(SerializeExample(FullExample()), "") == FullExample());
  EXPECT_TRUE(ParseExample(SerializeExample({}), "") == Example{});
}

TEST(Example, TakesThePhotoOnlyIfItIsOneString) {
  const auto photo_of = [](int kind, const std::string& list) {
    return ParseExample(OneFeature("image/encoded", kind, list), "").encoded_image;
  };
  EXPECT_EQ(photo_of(1, Field(1, "photo")), "photo");
  EXPECT_EQ(photo_of(1, Field(9, "unknown") + Field(1, "photo")), "photo");
  EXPECT_THAT(ErrorText([&] { photo_of(1, Field(1, "a") + Field(1, "b")); }), HasSubstr("has 2 values"));
  EXPECT_THAT(ErrorText([&] { photo_of(2, Field(1, FixedBytes(1.F))); }), HasSubstr("as float_list"));
}

TEST(Example, NamesWrongTypesAndLengths) {
  const auto error_with = [](const std::string& feature) {
    return ErrorText([&] { ParseExample(SerializeExample(FullExample()) + feature, "f, record 3"); });
  };
  EXPECT_THAT(
      error_with(OneFeature("image/object/class/label", 1, Field(1, "cat"))),
      HasSubstr(
          "f, record 3 (caf\xe9.jpg): image/object/class/label is stored as bytes_list, not int64_list"));
  EXPECT_THAT(error_with(OneFeature("image/object/bbox/xmax", 2, Field(1, FixedBytes(1.F)))),
              HasSubstr("image/object/bbox/xmax has 1 values but image/object/bbox/ymin has 2"));
  EXPECT_THAT(error_with(OneFeature("image/object/bbox/xmin", 2, "")), HasSubstr("[example-list-length]"));
  EXPECT_THAT(error_with(OneFeature("image/object/difficult", 3, Field(1, "\1\1\1"))),
              HasSubstr("[example-list-length]"));
  EXPECT_THAT(error_with(OneFeature("image/height", 3, Field(1, "\1\1"))),
              HasSubstr("has 2 values, not one"));
  EXPECT_THAT(error_with("\xff"), HasSubstr("[not-an-example]"));
  EXPECT_EQ(error_with(OneFeature("image/object/area", 3, "") + OneFeature("other", 3, Field(1, "\1"))), "");
}

TEST(Example, RefusesMoreBoxesThanTheLimit) {
  const auto error_with = [](const Example& example) {
    return ErrorText([&] { ParseExample(SerializeExample(example), ""); });
  };
  EXPECT_EQ(error_with({.boxes = std::vector<Box>(kMaxBoxesInPhoto),
                        .class_labels = std::vector<int64_t>(kMaxBoxesInPhoto, -1)}),
            "");
  EXPECT_THAT(error_with({.boxes = std::vector<Box>(kMaxBoxesInPhoto + 1)}), HasSubstr("example-too-large"));
  EXPECT_THAT(error_with({.class_texts = std::vector<std::string>(kMaxBoxesInPhoto + 1)}),
              HasSubstr("example-too-large"));
}

TEST(Example, DamagedBytesGiveAnErrorOrListsOfOneLength) {
  Random random(1);
  for (int round = 0; round < 2000; ++round) {
    Example example;
    ErrorText([&] { example = ParseExample(Damaged(SerializeExample(FullExample()), random), ""); });
    ASSERT_THAT(example.class_labels.size(), ::testing::AnyOf(0, example.boxes.size()));
  }
}

TEST(Events, AreReadableAtOnceAndNeverJoinAnEarlierFile) {
  const TemporaryFolder folder;
  EventWriter writer(folder / "train");
  writer.AddScalar("Loss/total_loss", 100, 0.5F);
  writer.AddImage("photo", 100, {.height = 30, .width = 40}, "PNG");
  const EventWriter second(folder / "train");

  const std::vector<std::string> files = Glob(folder / "train/events.out.tfevents.*.v2");
  ASSERT_EQ(files.size(), 2);
  const auto value = [](const std::string& tag, const std::string& plugin, const std::string& values) {
    return AllOf(HasSubstr("\x10\x64"), HasSubstr(Field(1, tag)),
                 HasSubstr(Field(9, Field(1, Field(1, plugin)))), HasSubstr(values));
  };
  EXPECT_THAT(ReadAll(files[0]),
              ElementsAre(HasSubstr(Field(3, "brain.Event:2")),
                          value("Loss/total_loss", "scalars", Field(5, FixedBytes(0.5F))),
                          value("photo", "images", Field(8, "40") + Field(8, "30") + Field(8, "PNG"))));
}

}  // namespace
}  // namespace boxwright::testing
