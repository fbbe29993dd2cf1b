#include "engine/evaluator.h"

#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <utility>

#include "base/arithmetic.h"
#include "base/stopwatch.h"
#include "base/tally.h"
#include "detection/pascal_metrics.h"
#include "engine/flat_pieces.h"
#include "engine/loss_totals.h"
#include "engine/pictures.h"
#include "imaging/codec.h"

namespace boxwright {
namespace {

constexpr int kLargestPictureSide = 800;
// The photos in the report, which has to be small enough to send.
constexpr int kPlainPhotoSide = 560;
constexpr int kPlainPhotoQuality = 80;
// For each set of metrics, with the room that its list grows into and the copy that is sorted.
constexpr int64_t kBytesPerDetection = 56;

template <typename Boxed>
std::vector<Boxed> InPixels(std::vector<Boxed> items, Size size) {
  for (Boxed& item : items) item.box = ToPixels(item.box, size);
  return items;
}

class Scores {
 public:
  Scores(const EvalSettings& settings, const LabelMap& labels)
      : settings_(settings), classes_(labels.ClassIds()), coco_(classes_), reviewer_(classes_) {
    using Kind = EvalSettings::Metric;
    using Rules = PascalEvaluator::Rules;
    const std::map<Kind, Rules> rules = {{Kind::kPascal, Rules::kPascal},
                                         {Kind::kWeightedPascal, Rules::kWeighted},
                                         {Kind::kOpenImagesV2, Rules::kOpenImagesV2},
                                         {Kind::kOpenImagesChallenge, Rules::kOpenImagesChallenge}};
    for (const Kind kind : settings.metrics) {
      if (kind != Kind::kCoco) others_.try_emplace(kind, labels, rules.at(kind));
    }
  }

  void Add(const Sample& sample, const std::vector<Detection>& found) {
    const std::vector<Object> objects = InPixels(sample.ground_truth, sample.original_size);
    const std::vector<Detection> detections = InPixels(found, sample.original_size);
    coco_.AddImage(objects, detections);
    reviewer_.AddImage(sample.position, sample.where, sample.ground_truth, found);
    const bool all = sample.verified_classes.empty() && settings_.verified_by_default;
    for (auto& [kind, other] : others_)
      other.AddImage(objects, detections, all ? classes_ : sample.verified_classes);
  }

  void Write(Evaluation& evaluation) && {
    evaluation.review = std::move(reviewer_).Finish();
    const CocoScores coco = coco_.Scores();
    evaluation.per_class = coco.per_class;
    for (const EvalSettings::Metric kind : settings_.metrics) {
      const std::vector<Metric> figures =
          kind == EvalSettings::Metric::kCoco ? coco.metrics : others_.at(kind).Scores();
      evaluation.metrics.insert(evaluation.metrics.end(), figures.begin(), figures.end());
    }
  }

 private:
  const EvalSettings& settings_;
  std::vector<int> classes_;
  CocoEvaluator coco_;  // It always gives the table by class.
  Reviewer reviewer_;
  std::map<EvalSettings::Metric, PascalEvaluator> others_;
};

int64_t DrawnPictures(const EvalSettings& settings, int64_t photos) {
  return std::clamp<int64_t>(settings.num_visualizations, 0, photos);
}

int64_t PlainPhotos(int64_t photos) { return std::min<int64_t>(Reviewer::kWorstPhotos, photos); }

double Penalties(const Runner& runner, std::span<const float> weights) {
  const std::vector<FlatPiece> pieces = FlatPieces(runner.detector().graph());
  std::vector<double> parts(pieces.size());
  runner.pool().ParallelFor(std::ssize(pieces),
                            [&](int64_t i, int) { parts[i] = PenaltyOf(pieces[i], weights); });
  return std::accumulate(parts.begin(), parts.end(), 0.0);
}

}  // namespace

Evaluator::Evaluator(Runner& runner, const ModelSettings& model, const InputSettings& input,
                     EvalSettings settings, LabelMap labels, bool penalizes)
    : runner_(runner),
      input_(input, model.resizer, runner.detector().network().scaling, 0),
      settings_(std::move(settings)),
      labels_(std::move(labels)),
      penalizes_(penalizes) {}

int64_t Evaluator::ResultBytes(const EvalSettings& settings, const Graph& graph, const InputSurvey& input,
                               int readers) {
  int64_t detections = 0;
  for (const Node& node : graph.nodes()) {
    if (const auto* nms = std::get_if<op::Nms>(&node.op)) detections = nms->settings.max_total_detections;
    if (const auto* peaks = std::get_if<op::Peaks>(&node.op)) detections = peaks->settings.max_detections;
  }
  const int64_t outcomes = input.length * detections * kBytesPerDetection * std::ssize(settings.metrics) +
                           Reviewer::Bytes(input.length, detections);
  const int64_t pictures = DrawnPictures(settings, input.length) + PlainPhotos(input.length);
  const int64_t photo = 3 * Pixels(WithinSide(input.stored, kLargestPictureSide));
  // A JPEG file that is drawn may be decoded at up to four times the picture's side.
  const int64_t decoding = std::min(3 * Pixels(input.stored), 16 * photo);
  // Drawing holds the photo twice, and then the pair. As a file, a pair takes under half a photo's room.
  return outcomes + pictures * photo / 2 +
         std::min<int64_t>(pictures, readers) * std::max(photo + decoding, 5 * photo);
}

void Evaluator::SetPace(int64_t images, int readers) {
  batch_size_ = images;
  readers_ = readers;
  input_.LimitReaders(readers);
}

std::optional<Evaluation> Evaluator::Run(std::span<const float> weights, const Progress& progress) {
  const int64_t length = input_.length().value();
  Evaluation evaluation;
  Scores scores(settings_, labels_);
  LossTotals totals;
  Batch batch;
  std::vector<Shown> shown;
  for (int64_t first = 0; first < length; first += batch_size_) {
    if (!progress(first, length)) return std::nullopt;
    input_.Read(first, static_cast<int>(std::min(batch_size_, length - first)), runner_.pool(), batch);
    if (batch.samples.empty()) continue;
    evaluation.photos += std::ssize(batch.samples);
    const Outcome outcome = runner_.Infer(Task::kEvaluate, batch, weights, Random(first));
    totals.Add(outcome);
    for (int64_t i = 0; i < std::ssize(batch.samples); ++i) {
      scores.Add(batch.samples[i], outcome.detections[i]);
      if (first + i < settings_.num_visualizations)
        shown.push_back({batch.samples[i], outcome.detections[i]});
    }
  }
  std::move(scores).Write(evaluation);
  AddPictures(shown, evaluation);
  const auto penalty = penalizes_ ? std::optional(Penalties(runner_, weights)) : std::nullopt;
  for (const Loss& loss : totals.Losses(penalty)) evaluation.metrics.push_back({loss.tag, loss.value});
  return evaluation;
}

double Evaluator::TimePictures() const {
  const auto time = [&](int64_t pictures, const auto& make) {
    const Stopwatch stopwatch;
    // A bad record is for `check` to report.
    if (pictures > 0) Tally().Attempt(make);
    return stopwatch.Seconds() * static_cast<double>(DivideUp(pictures, readers_));
  };
  const int64_t photos = input_.length().value();
  return time(DrawnPictures(settings_, photos), [&] { Draw({}); }) +
         time(PlainPhotos(photos), [&] { PlainPhoto(0); });
}

void Evaluator::AddPictures(std::span<const Shown> shown, Evaluation& evaluation) const {
  const std::vector<Review::Photo>& worst = evaluation.review.worst;
  evaluation.pictures.resize(shown.size());
  evaluation.worst_photos.resize(worst.size());
  runner_.pool().ParallelFor(readers_, [&](int64_t reader, int) {
    for (size_t i = reader; i < shown.size(); i += readers_) evaluation.pictures[i] = Draw(shown[i]);
    for (size_t i = reader; i < worst.size(); i += readers_)
      evaluation.worst_photos[i] = PlainPhoto(worst[i].position);
  });
}

Evaluation::Picture Evaluator::PlainPhoto(int64_t position) const {
  const Image photo = input_.Photo(position, kPlainPhotoSide);
  return {photo.size, EncodeJpeg(photo, kPlainPhotoQuality)};
}

Evaluation::Picture Evaluator::Draw(const Shown& shown) const {
  std::array<Image, 2> pair = {input_.Photo(shown.sample.position, kLargestPictureSide)};
  pair[1] = pair[0];
  const std::span<const Detection> detections = shown.detections;
  auto count = std::ranges::count_if(
      detections, [&](const Detection& one) { return one.score > settings_.min_score_to_draw; });
  if (settings_.max_boxes_to_draw > 0) count = std::min<int64_t>(count, settings_.max_boxes_to_draw);
  DrawDetections(detections.first(count), labels_, pair[0]);
  DrawObjects(shown.sample.ground_truth, labels_, pair[1]);
  const Image picture = SideBySide(pair);
  return {picture.size, EncodeJpeg(picture)};
}

}  // namespace boxwright
