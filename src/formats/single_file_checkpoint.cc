#include "formats/single_file_checkpoint.h"

#include "formats/bytes.h"
#include "formats/checkpoint_entry.h"
#include "formats/table.h"
#include "storage/files.h"
#include "tensorflow/single_file_checkpoint.pb.h"

namespace boxwright {

bool IsSingleFileCheckpoint(const std::string& path) {
  return !path.ends_with(".index") && IsFile(path) && IsTable(path);
}

std::map<std::string, FloatTensor> ReadSingleFileCheckpoint(const std::string& path) {
  std::map<std::string, FloatTensor> tensors;
  // The directory's key sorts first.
  for (Table table = ReadTable(path); !table.empty(); table.erase(table.begin())) {
    tf::SingleFileEntry entry;
    if (!entry.ParseFromString(table.begin()->second)) throw CorruptCheckpoint(path, "an entry is malformed");
    for (const auto& listed : entry.directory().tensors()) {
      if (static_cast<TensorType>(listed.type()) != TensorType::kFloat) continue;
      std::vector<int64_t>& shape = tensors[listed.name()].shape;
      for (const auto& dimension : listed.shape().dimensions()) shape.push_back(dimension.size());
    }
    if (const auto found = tensors.find(entry.slice().name()); found != tensors.end()) {
      found->second.values.assign(entry.slice().data().floats().begin(), entry.slice().data().floats().end());
    }
  }
  for (const auto& [name, tensor] : tensors) {
    if (TensorBytes(tensor.shape, 1) == std::ssize(tensor.values)) continue;
    throw Error("checkpoint-unsupported", path, name + " is not stored in one piece",
                "load it in TensorFlow and save it again without partitions");
  }
  return tensors;
}

}  // namespace boxwright
