#include "export/tflite_metadata.h"

#include <zlib.h>

#include <array>

#include "formats/bytes.h"

namespace boxwright::exporting {
namespace {

constexpr std::string_view kLabelsName = "labels.txt";

enum Result { kBoxes, kClasses, kScores, kCount };

struct Port {
  Result result;
  const char* name;  // By which MediaPipe finds it.
  char number;       // In the names that TensorFlow's converter gives.
};

constexpr std::array<Port, 4> kOutputs = {{{kScores, "score", '1'},
                                           {kBoxes, "location", '3'},
                                           {kCount, "number of detections", '0'},
                                           {kClasses, "category", '2'}}};

template <typename Table>
Table& AddTo(std::vector<std::unique_ptr<Table>>& list) {
  return *list.emplace_back(std::make_unique<Table>());
}

template <typename Table>
std::string Serialized(const Table& table, const char* identifier) {
  flatbuffers::FlatBufferBuilder builder;
  builder.Finish(Table::TableType::Pack(builder, &table), identifier);
  return std::string(BytesOf(std::span(builder.GetBufferPointer(), builder.GetSize())));
}

void DescribeInput(lite::AboutTensorT& about) {
  about.name = "image";
  about.content = std::make_unique<lite::ContentT>();
  about.content->meaning.Set(lite::PictureT{{}, lite::ColourSpace::Rgb});
  AddTo(about.processes).processing.Set(lite::NormalizationT{{}, {kHalfOfWhite}, {kHalfOfWhite}});
}

void DescribeOutput(const Port& port, lite::AboutTensorT& about) {
  about.name = port.name;
  about.content = std::make_unique<lite::ContentT>();
  if (port.result == kBoxes) {
    about.content->meaning.Set(lite::BoxesT{{}, {1, 0, 3, 2}, lite::BoxKind::Edges});
  } else {
    about.content->meaning.Set(lite::FeatureT());
  }
  if (port.result != kCount) about.content->axes = std::make_unique<lite::AxesT>(lite::AxesT{{}, 2, 2});
  if (port.result == kClasses)
    AddTo(about.files) = {{}, std::string(kLabelsName), "", lite::FileKind::LabelsOfValues};
}

// Readers want a ZIP archive at the end, with no compression.
void AppendArchive(std::string_view name, std::string_view content, std::string& file) {
  constexpr uint16_t kZipVersion = 10;
  constexpr uint16_t kFirstOf1980 = 0x21;
  const auto put = [&](auto... numbers) { ((file += BytesOf(std::span(&numbers, 1))), ...); };
  const auto size = static_cast<uint32_t>(content.size());
  const auto checksum = static_cast<uint32_t>(crc32(0, reinterpret_cast<const Bytef*>(content.data()), size));
  const auto put_entry = [&] {
    put(kZipVersion, std::array<uint16_t, 3>(), kFirstOf1980, checksum, size, size,
        static_cast<uint16_t>(name.size()), uint16_t{0});
  };
  const auto entry = static_cast<uint32_t>(file.size());
  file += "PK\3\4";
  put_entry();
  file.append(name).append(content);
  const auto directory = static_cast<uint32_t>(file.size());
  file += "PK\1\2";
  put(kZipVersion);
  put_entry();
  put(std::array<uint16_t, 5>(), entry);
  file += name;
  const auto length = static_cast<uint32_t>(file.size() - directory);
  file += "PK\5\6";
  put(std::array<uint16_t, 4>{0, 0, 1, 1}, length, directory, uint16_t{0});
}

}  // namespace

std::string FinishTflite(TfliteBuilder& builder, std::string_view labels) {
  lite::GraphT& graph = builder.graph();
  lite::AboutModelT about;
  about.name = "ObjectDetector";
  about.least_reader_version = "1.0.0";
  lite::AboutGraphT& ports = AddTo(about.graphs);
  lite::SignatureT& signature = AddTo(builder.model().signatures);
  signature.name = "serving_default";

  graph.tensors[graph.inputs.front()]->name = "serving_default_input:0";
  AddTo(signature.inputs) = {{}, "input", static_cast<uint32_t>(graph.inputs.front())};
  DescribeInput(AddTo(ports.inputs));
  const std::vector<int> results = std::exchange(graph.outputs, {});
  for (const Port& port : kOutputs) {
    const int tensor = graph.outputs.emplace_back(results[port.result]);
    graph.tensors[tensor]->name = std::string("StatefulPartitionedCall:") + port.number;
    AddTo(signature.outputs) = {{}, std::string("output_") + port.number, static_cast<uint32_t>(tensor)};
    DescribeOutput(port, AddTo(ports.outputs));
  }
  AddTo(builder.model().metadata) = {{}, "TFLITE_METADATA", builder.Buffer(Serialized(about, "M001"))};
  std::string file = Serialized(builder.model(), "TFL3");
  AppendArchive(kLabelsName, labels, file);
  return file;
}

}  // namespace boxwright::exporting
