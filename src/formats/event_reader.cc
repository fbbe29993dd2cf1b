#include "formats/event_reader.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include <optional>
#include <vector>

#include "base/stopwatch.h"
#include "base/tally.h"
#include "formats/bytes.h"
#include "formats/checkpoint_entry.h"
#include "formats/tfrecord.h"
#include "storage/files.h"
#include "storage/input_file.h"
#include "tensorflow/event.pb.h"

namespace boxwright {
namespace {

// A scalar takes about 100 bytes.
constexpr int64_t kMostScalarBytes = 4 << 10;

std::optional<float> ScalarOf(const tf::Event::Value& value) {
  if (value.has_simple_value()) return value.simple_value();
  const tf::Event::Tensor& tensor = value.tensor();
  if (tensor.type() != static_cast<int32_t>(TensorType::kFloat)) return std::nullopt;
  if (tensor.floats_size() == 1) return tensor.floats(0);
  if (tensor.content().size() == sizeof(float)) return LoadFixed<float>(tensor.content());
  return std::nullopt;
}

void TakeScalars(const std::string& record, const EventReader::Take& take) {
  tf::Event event;
  if (!event.ParseFromString(record)) return;
  for (const tf::Event::Value& value : event.summary().values()) {
    if (const std::optional<float> scalar = ScalarOf(value)) take(value.tag(), event.step(), *scalar);
  }
}

// The host and the process in events.out.tfevents.SECONDS.HOST.PROCESS.NUMBER.v2, or else the whole name.
std::string WriterOf(const std::string& name) {
  const std::vector<std::string_view> parts = absl::StrSplit(name, '.');
  return parts.size() < 8 ? name : absl::StrJoin(parts.begin() + 4, parts.end() - 2, ".");
}

}  // namespace

bool EventReader::ReadMore(double most_seconds, const Take& take) {
  if (!IsFolder(folder_)) return true;
  const Stopwatch stopwatch;
  bool is_late = false;
  std::vector<std::string> names = ListFolder(folder_);
  std::erase_if(names, [](const std::string& name) { return !name.contains("tfevents"); });
  std::map<std::string, std::string> latest;
  for (const std::string& name : names) latest[WriterOf(name)] = name;
  for (const std::string& name : names) {
    if (finished_.contains(name)) continue;
    // Its writer may be in the middle of a record, or may have been killed there.
    const bool is_sound = Tally().Attempt([&] {
      const InputFile file(JoinPath(folder_, name));
      for (int64_t& offset = offsets_[name]; offset < file.size() && !is_late;) {
        const int64_t bytes = RecordBytes(file, offset, 0);
        if (bytes <= kMostScalarBytes) TakeScalars(ReadRecord(file, offset, 0), take);
        offset += bytes;
        is_late = stopwatch.Seconds() >= most_seconds;
      }
    });
    if (is_late) return false;
    if (is_sound && latest[WriterOf(name)] != name) finished_.insert(name);
  }
  return true;
}

}  // namespace boxwright
