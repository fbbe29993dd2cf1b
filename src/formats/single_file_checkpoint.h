#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

// TensorFlow's first checkpoint format, in which slim's ResNets and Inception-ResNet were published.

namespace boxwright {

struct FloatTensor {
  std::vector<int64_t> shape;
  std::vector<float> values;
};

bool IsSingleFileCheckpoint(const std::string& path);

// The tensors of floats, by name. Error codes: checkpoint-corrupt, checkpoint-unsupported.
std::map<std::string, FloatTensor> ReadSingleFileCheckpoint(const std::string& path);

}  // namespace boxwright
