// Boxwright for C++ programs. See docs/library.md.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <variant>
#include <vector>

#pragma GCC visibility push(default)

namespace boxwright::api {

// Such as "0.1.0".
const char* Version();

// what() has the errors, as the command would print them.
class Error : public std::runtime_error {
 public:
  Error(const std::string& message, std::string json);

  // The document that --json would print, with the findings.
  const std::string& json() const { return *json_; }

 private:
  std::shared_ptr<const std::string> json_;
};

struct RunOptions {
  bool quiet = false;  // Else progress and messages go to standard error.
  // Asked often, and from any thread. Once it gives true, a run saves and returns.
  std::function<bool()> should_stop;
  // Given the JSON of `train`, as it stands after each step.
  std::function<void(const std::string& json)> after_step;
};

// Runs a command, such as {"train", "pipeline.config", "--model_dir=model"}, and returns what --json would
// print.
std::string Run(const std::vector<std::string>& words, const RunOptions& options = {});

// Red, green and blue for each pixel, row after row.
struct Pixels {
  const uint8_t* rgb = nullptr;
  int64_t height = 0;
  int64_t width = 0;
};

// The path of a file, or pixels.
using Photo = std::variant<std::string, Pixels>;

struct Detection {
  std::string label;
  int class_id = 0;  // From 1.
  float score = 0;
  std::array<float, 4> box = {};  // ymin, xmin, ymax, xmax, in 0..1.
};

// As the flags of `detect`.
struct DetectorOptions {
  float min_score = 0.3F;
  std::optional<std::string> checkpoint;
  std::optional<std::string> pipeline_config_path;
  std::optional<int> threads;
};

// A trained model, kept ready on the CPU. Calls from several threads take turns.
class Detector {
 public:
  // The folder of a training run or of an export.
  explicit Detector(const std::string& model_dir, const DetectorOptions& options = {});
  Detector(Detector&&) noexcept;
  Detector& operator=(Detector&&) noexcept;
  ~Detector();

  // Best first.
  std::vector<Detection> Detect(const Photo& photo);
  // Quicker than one by one. If it is stopped, the later photos have no entry.
  std::vector<std::vector<Detection>> Detect(std::span<const Photo> photos,
                                             const std::function<bool()>& should_stop = {});

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace boxwright::api

#pragma GCC visibility pop
