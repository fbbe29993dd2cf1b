#include "formats/safetensors.h"

#include "formats/bytes.h"
#include "fuzz/target.h"
#include "storage/system/scratch_file.h"

// The input is a header and its values, or else a whole file.

namespace boxwright::fuzz {
namespace {

std::string FileOf(const std::vector<std::string>& parts) {
  return parts.size() == 1 ? parts[0] : FixedBytes<uint64_t>(parts[0].size()) + parts[0] + parts[1];
}

}  // namespace

std::vector<std::string> Seeds() {
  std::vector<std::string> seeds = {FileOf({R"({"__metadata__": {"format": "pt"}})", ""})};
  for (const auto& [type, count] : {std::pair{"F64", "1"},
                                    {"I64", "1"},
                                    {"F32", "2"},
                                    {"I32", "2"},
                                    {"F16", "2, 2"},
                                    {"BF16", "4"},
                                    {"U8", "8"}}) {
    const std::string entry = std::string(R"({"dtype": ")") + type + R"(", "shape": [)" + count;
    seeds.push_back(Joined({R"({"w": )" + entry + R"(], "data_offsets": [0, 8]}})", "12345678"}));
  }
  return seeds;
}

void Run(std::string_view input) {
  const SafetensorsReader reader(ScratchFile("model.safetensors", FileOf(Parts(input))));
  for (const auto& [name, entry] : reader.entries()) {
    const int64_t count = std::ssize(reader.ReadAsFloat(name));
    Require(TensorBytes(entry.shape, 1) == count, "a tensor has as many values as its shape says");
  }
}

}  // namespace boxwright::fuzz
