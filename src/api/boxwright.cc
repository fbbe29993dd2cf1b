#include "boxwright/boxwright.h"

#include <fmt/format.h>

#include <algorithm>
#include <clocale>
#include <mutex>
#include <utility>

#include "base/overloaded.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/failure.h"
#include "cli/json.h"
#include "cpu/kernels/instruction_set.h"
#include "imaging/codec.h"
#include "train/detecting.h"

namespace boxwright::api {
namespace {

// `json` is needed only if there is more to tell than the findings.
void ThrowIfFailed(const Findings& findings, const std::string& json = "") {
  std::string message;
  for (const Finding& finding : findings) {
    if (finding.severity == Severity::kError) message += (message.empty() ? "" : "\n") + ToString(finding);
  }
  if (message.empty()) return;
  throw Error(message, json.empty() ? cli::ToText({{"findings", cli::ToJson(findings)}}) : json);
}

// Keeps the program's settings and ours apart while a call lasts.
class Visit {
 public:
  Visit() {
    const std::scoped_lock lock(mutex);
    ++visits;
  }
  Visit(const Visit&) = delete;
  Visit& operator=(const Visit&) = delete;
  ~Visit() {
    freelocale(uselocale(programs_locale_));
    const std::scoped_lock lock(mutex);
    if (--visits == 0) cpu::LimitInstructionSet(cpu::AvailableInstructionSets().front());
  }

 private:
  static inline std::mutex mutex;
  static inline int visits = 0;
  // In some, 1.5 would be read as 1.
  locale_t programs_locale_ = uselocale(newlocale(LC_ALL_MASK, "C", nullptr));
};

class Collector final : public Observer {
 public:
  void Say(const std::string&) override {}
  void Report(const Findings& findings) override { findings_.append_range(findings); }
  void Show(const Progress&) override {}
  bool ShouldStop() const override { return false; }

  void Try(const std::function<void()>& work) {
    try {
      work();
    } catch (const std::exception& error) {
      Report(cli::FindingsOf(error));
    }
  }
  void ThrowErrors() { ThrowIfFailed(std::exchange(findings_, {})); }

 private:
  Findings findings_;
};

Image Copy(const Pixels& pixels, size_t index) {
  if (pixels.rgb == nullptr || std::min(pixels.height, pixels.width) < 1 ||
      std::max(pixels.height, pixels.width) > kMaxImageSide) {
    throw boxwright::Error(std::string(cli::kUsageCode), fmt::format("photo {}", index),
                           fmt::format("it has {} x {} pixels", pixels.height, pixels.width),
                           fmt::format("Give sides from 1 to {}.", kMaxImageSide));
  }
  Image image;
  image.size = {static_cast<int>(pixels.height), static_cast<int>(pixels.width)};
  image.rgb.assign(pixels.rgb, pixels.rgb + 3 * pixels.height * pixels.width);
  return image;
}

// Through the command's parser, which checks them.
cli::Arguments ArgumentsOf(const std::string& model_dir, const DetectorOptions& options) {
  std::vector<std::string> words = {"detect", "--model_dir=" + model_dir,
                                    fmt::format("--min_score={}", options.min_score), "photos"};
  if (options.checkpoint) words.push_back("--checkpoint=" + *options.checkpoint);
  if (options.pipeline_config_path)
    words.push_back("--pipeline_config_path=" + *options.pipeline_config_path);
  if (options.threads) words.push_back(fmt::format("--threads={}", *options.threads));
  return std::get<cli::Arguments>(cli::ParseArguments(words));
}

}  // namespace

const char* Version() { return BOXWRIGHT_VERSION; }

Error::Error(const std::string& message, std::string json)
    : std::runtime_error(message), json_(std::make_shared<const std::string>(std::move(json))) {}

std::string Run(const std::vector<std::string>& words, const RunOptions& options) {
  const Visit visit;
  const auto should_stop = [&] { return options.should_stop && options.should_stop(); };
  cli::Answer answer = cli::RunFor({options.quiet, should_stop, options.after_step}, words);
  ThrowIfFailed(answer.findings, answer.json);
  return std::move(answer.json);
}

struct Detector::State {
  void Take(const PhotoResult& result) {
    std::vector<Detection>& found = results.emplace_back();
    for (const auto& [box, class_id, score, source] : result.detections)
      found.push_back(
          {job.labels.NameOf(class_id), class_id, score, {box.ymin, box.xmin, box.ymax, box.xmax}});
  }

  std::mutex mutex;
  Collector collector;
  DetectOptions options;
  Job job;
  std::optional<Detecting> detecting;
  std::vector<std::vector<Detection>> results;
};

Detector::Detector(const std::string& model_dir, const DetectorOptions& options)
    : state_(std::make_unique<State>()) {
  const Visit visit;
  State& state = *state_;
  state.collector.Try([&] {
    const cli::Arguments arguments = ArgumentsOf(model_dir, options);
    state.options = std::get<DetectOptions>(arguments.command);
    state.job =
        LoadJob(arguments.ConfigOf(state.options.model_dir), arguments.config_override, Purpose::kDetect);
    state.detecting.emplace(state.job, state.options, state.collector, std::bind_front(&State::Take, &state));
  });
  state.collector.ThrowErrors();
}

Detector::Detector(Detector&&) noexcept = default;
Detector& Detector::operator=(Detector&&) noexcept = default;
Detector::~Detector() = default;

std::vector<Detection> Detector::Detect(const Photo& photo) { return std::move(Detect({&photo, 1}).at(0)); }

std::vector<std::vector<Detection>> Detector::Detect(std::span<const Photo> photos,
                                                     const std::function<bool()>& should_stop) {
  State& state = *state_;
  const std::scoped_lock lock(state.mutex);
  Detecting& detecting = state.detecting.value();
  state.collector.Try([&] {
    for (size_t i = 0; i < photos.size() && !(should_stop && should_stop()); ++i) {
      std::visit(Overloaded{[&](const std::string& path) { detecting.Add(path); },
                            [&](const Pixels& pixels) { detecting.Add(Copy(pixels, i)); }},
                 photos[i]);
    }
  });
  // After a failure too, so that no photo is left for the next call.
  state.collector.Try([&] { detecting.Flush(); });
  std::vector<std::vector<Detection>> results = std::exchange(state.results, {});
  state.collector.ThrowErrors();
  return results;
}

}  // namespace boxwright::api
