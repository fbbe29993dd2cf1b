#pragma once

#include <optional>
#include <span>
#include <string>

#include "models/network.h"
#include "models/settings.h"

namespace boxwright {

// A file of starting weights, in any library's names and layouts.
class WeightSource {
 public:
  struct Match {
    std::string name;            // The file's name for the variable, whether it has it or not.
    std::optional<Shape> shape;  // In our layout. None if the file lacks it.
  };

  virtual ~WeightSource() = default;

  // The file, for messages.
  virtual std::string name() const = 0;
  virtual Dialect dialect() const = 0;
  // Whether the original, on TensorFlow 2, reads such files.
  virtual bool is_tf2() const { return false; }
  // False if it holds a backbone alone.
  virtual bool holds_detector() const = 0;

  virtual Match Find(const Network& network, VariableId id) const = 0;
  // For a variable that was found with its shape.
  virtual void Read(const Network& network, VariableId id, std::span<float> values) const = 0;
  // A layer of the file's backbone that the network's lacks. A deeper network begins like a shallower one.
  virtual std::optional<std::string> SurplusLayer(const Network& network) const = 0;
};

}  // namespace boxwright
