#include <zlib.h>

#include <array>

#include "data/record_index.h"
#include "formats/example.h"
#include "formats/tfrecord.h"
#include "fuzz/target.h"
#include "storage/system/scratch_file.h"

// The input is a file. If it has several parts, those after the first are payloads, which get checksums
// that match, and are compressed unless the first is empty.

namespace boxwright::fuzz {
namespace {

std::vector<std::string> ReadAll(std::string_view bytes) {
  const RecordIndex index(std::array{ScratchFile("train.record", bytes)});
  std::vector<std::string> payloads;
  payloads.reserve(index.size());
  for (int64_t i = 0; i < index.size(); ++i) payloads.push_back(index.Read(i).bytes);
  return payloads;
}

// A window of 15 bits gives ZLIB, and one of 31 GZIP.
std::string Compressed(std::string plain, int window) {
  z_stream stream{};
  Require(deflateInit2(&stream, 1, Z_DEFLATED, window, 1, Z_DEFAULT_STRATEGY) == Z_OK, "zlib does not start");
  std::string packed(deflateBound(&stream, plain.size()), '\0');
  stream.next_in = reinterpret_cast<Bytef*>(plain.data());
  stream.avail_in = plain.size();
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = packed.size();
  Require(deflate(&stream, Z_FINISH) == Z_STREAM_END && deflateEnd(&stream) == Z_OK, "zlib does not finish");
  return packed.substr(0, stream.total_out);
}

void RunExample(const std::string& payload) {
  const std::string written = SerializeExample(ParseExample(payload, "record"));
  std::string again;
  Require(IsAccepted([&] { again = SerializeExample(ParseExample(written, "record")); }) && again == written,
          "an example is read as it was written");
}

}  // namespace

std::vector<std::string> Seeds() {
  const std::string example = SerializeExample({.encoded_image = "pixels",
                                                .format = "jpeg",
                                                .filename = "a.jpg",
                                                .source_id = "a",
                                                .height = 3,
                                                .width = 4,
                                                .image_class_texts = {"cat"},
                                                .image_class_labels = {1},
                                                .boxes = {{0, 0, 1, 1}},
                                                .class_texts = {"cat"},
                                                .class_labels = {1},
                                                .is_crowd = {0},
                                                .difficult = {1},
                                                .group_of = {0},
                                                .areas = {12},
                                                .weights = {1}});
  const std::string bare = SerializeExample({.encoded_image = "pixels"});
  const std::string file = FrameRecord(bare) + FrameRecord(bare);
  return {file,
          Compressed(file, 15),
          Compressed(file, 31) + Compressed(file, 31),
          Joined({"gzip", bare}),
          Joined({"", example}),
          Joined({"", bare, bare})};
}

void Run(std::string_view input) {
  std::vector<std::string> payloads = Parts(input);
  const bool compress = !payloads[0].empty();
  payloads.erase(payloads.begin());
  if (payloads.empty()) {
    payloads = ReadAll(input);
  } else {
    std::string file;
    for (const std::string& payload : payloads) file += FrameRecord(payload);
    std::vector<std::string> read;
    Require(IsAccepted([&] { read = ReadAll(compress ? Compressed(file, 31) : file); }) && read == payloads,
            "records are read as they were written");
  }
  for (const std::string& payload : payloads) RunExample(payload);
}

}  // namespace boxwright::fuzz
