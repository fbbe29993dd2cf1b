#include "formats/events.h"

#include <fmt/format.h>
#include <unistd.h>

#include <array>

#include "formats/checkpoint_entry.h"
#include "formats/tfrecord.h"
#include "formats/unix_time.h"
#include "storage/files.h"
#include "tensorflow/event.pb.h"

namespace boxwright {
namespace {

// TensorBoard reads a folder's files in the order of their names, so the time comes first.
std::string NewEventFile(const std::string& folder, int& count) {
  MakeFolders(folder);
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  const auto seconds = static_cast<int64_t>(UnixTime());
  while (true) {
    std::string path = JoinPath(
        folder, fmt::format("events.out.tfevents.{}.{}.{}.{}.v2", seconds, host.data(), getpid(), count++));
    if (!IsFile(path)) return path;
  }
}

// Gives the event one value, and returns its tensor for the caller to fill.
tf::Event::Tensor& AddValue(tf::Event& event, std::string_view tag, int64_t step, std::string_view plugin,
                            TensorType type) {
  event.set_step(step);
  tf::Event::Value& value = *event.mutable_summary()->add_values();
  value.set_tag(tag);
  value.mutable_metadata()->mutable_plugin()->set_name(plugin);
  value.mutable_tensor()->set_type(static_cast<int32_t>(type));
  return *value.mutable_tensor();
}

}  // namespace

EventWriter::EventWriter(const std::string& folder) : folder_(folder), file_(NewEventFile(folder, files_)) {
  Start();
}

void EventWriter::Append(tf::Event& event) {
  if (file_.IsFull()) {
    file_ = AppendWriter(NewEventFile(folder_, files_));
    Start();
  }
  event.set_wall_time(UnixTime());
  file_.Append(FrameRecord(event.SerializeAsString()));
}

void EventWriter::Start() {
  tf::Event event;
  event.set_file_version("brain.Event:2");
  Append(event);
}

void EventWriter::AddScalar(std::string_view tag, int64_t step, float value) {
  tf::Event event;
  AddValue(event, tag, step, "scalars", TensorType::kFloat).add_floats(value);
  Append(event);
}

void EventWriter::AddImage(std::string_view tag, int64_t step, Size size, std::string_view png_or_jpeg) {
  tf::Event event;
  tf::Event::Tensor& tensor = AddValue(event, tag, step, "images", TensorType::kString);
  tensor.add_strings(std::to_string(size.width));
  tensor.add_strings(std::to_string(size.height));
  tensor.add_strings(png_or_jpeg);
  tensor.mutable_shape()->add_dimensions()->set_size(tensor.strings_size());
  Append(event);
}

}  // namespace boxwright
