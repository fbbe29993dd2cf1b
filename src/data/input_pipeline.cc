#include "data/input_pipeline.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <ranges>
#include <set>

#include "base/arithmetic.h"
#include "base/byte_gate.h"
#include "base/text.h"
#include "data/augment.h"
#include "data/labels.h"
#include "data/record_index.h"
#include "data/record_order.h"
#include "formats/example.h"
#include "imaging/codec.h"
#include "imaging/lazy_image.h"
#include "storage/files.h"

namespace boxwright {
namespace {

// Each step is a level of recursion when a row is computed.
constexpr size_t kMaxAugmentations = 100;
constexpr int64_t kPhotosSampled = 64;
constexpr int64_t kSampleStep = 89;
constexpr int64_t kMostBytesSampled = int64_t{256} << 20;
constexpr int64_t kRecordsForEachBadOne = 1000;

InputSettings Checked(InputSettings settings) {
  const auto require = [&](bool condition, const std::string& fault) {
    if (!condition) throw Error("input-setting", settings.name, fault, "Correct it in the config.");
  };
  const std::vector<float>& weights = settings.sample_from_datasets_weights;
  require(!settings.input_paths.empty(), "there is no input_path");
  require(weights.empty() || weights.size() == settings.input_paths.size(),
          fmt::format("there are {} sample_from_datasets_weights for {} input_path entries", weights.size(),
                      settings.input_paths.size()));
  require(std::ranges::all_of(weights, [](float weight) { return std::isfinite(weight) && weight >= 0; }) &&
              (weights.empty() || std::ranges::max(weights) > 0),
          "sample_from_datasets_weights must not be negative, and one must be above 0");
  require(settings.num_classes >= 1, "num_classes must be at least 1");
  require(settings.max_number_of_boxes >= 1, "max_number_of_boxes must be at least 1");
  require(settings.num_epochs >= 0 && settings.num_epochs <= UINT32_MAX, "num_epochs is out of range");
  require(settings.sample_1_of_n_examples >= 0 && settings.sample_1_of_n_examples <= UINT32_MAX,
          "sample_1_of_n_examples is out of range");
  require(settings.augmentations.size() <= kMaxAugmentations,
          fmt::format("there are more than {} data_augmentation_options", kMaxAugmentations));
  for (size_t i = 0; i < settings.augmentations.size(); ++i) {
    const std::string fault = FindFault(settings.augmentations[i]);
    require(fault.empty(), fmt::format("in data_augmentation_options number {}, {}", i + 1, fault));
  }
  settings.sample_1_of_n_examples =
      std::max<int64_t>(settings.sample_1_of_n_examples, 1);  // 0 keeps all too.
  return settings;
}

// The records of each data set: one for all the paths, or one for each path that has a weight above 0.
std::vector<Range> DataSetsOf(const InputSettings& settings, const RecordIndex& index) {
  const std::vector<float>& weights = settings.sample_from_datasets_weights;
  if (weights.empty()) return {{0, index.size()}};
  std::vector<Range> sets;
  int64_t files = 0;
  for (size_t i = 0; i < weights.size(); ++i) {
    if (weights[i] == 0) continue;
    const int64_t first = index.RecordsBefore(files);
    files += std::ssize(Glob(settings.input_paths[i]));
    sets.push_back({first, index.RecordsBefore(files)});
    if (sets.back().size() == 0) throw Error({NoRecords({&settings.input_paths[i], 1}, Severity::kError)});
  }
  return sets;
}

RecordOrder MakeOrder(const InputSettings& settings, std::span<const Range> sets, uint64_t seed) {
  std::vector<float> weights = settings.sample_from_datasets_weights;
  std::erase(weights, 0.F);
  std::vector<RecordOrder::DataSet> data_sets;
  data_sets.reserve(sets.size());
  for (size_t i = 0; i < sets.size(); ++i)
    data_sets.push_back({sets[i].size(), weights.empty() ? 1 : weights[i]});
  return {std::move(data_sets), settings.num_epochs > 0 ? std::optional(settings.num_epochs) : std::nullopt,
          settings.shuffle ? std::optional(Random(seed).Fork("shuffle")) : std::nullopt};
}

struct LabelledPhoto {
  std::string where;
  std::string encoded;
  std::vector<Object> objects;
  std::vector<int> verified_classes;
};

LabelledPhoto Load(const RecordIndex& index, int64_t number, const InputSettings& settings) {
  RecordIndex::Record record = index.Read(number);
  Example example = ParseExample(std::move(record.bytes), record.where);
  LabelledPhoto photo = {.where = PhotoPlace(record.where, example),
                         .encoded = std::move(example.encoded_image)};
  photo.objects = ReadObjects(example, settings, photo.where);
  photo.verified_classes = ReadVerifiedClasses(example, settings);
  return photo;
}

bool HasClass(const Object& object) { return object.class_id != 0; }

}  // namespace

std::shared_ptr<const RecordIndex> IndexRecords(const InputSettings& settings) {
  if (settings.index) return settings.index;
  const std::vector<float>& weights = settings.sample_from_datasets_weights;
  std::vector<std::string> patterns;
  for (size_t i = 0; i < settings.input_paths.size(); ++i) {
    if (weights.empty() || weights[i] > 0) patterns.push_back(settings.input_paths[i]);
  }
  return std::make_shared<RecordIndex>(patterns);
}

class InputPipeline::State {
 public:
  State(InputSettings settings, const Resizer& resizer, const PixelScaling& scaling, uint64_t seed)
      : settings_(Checked(std::move(settings))),
        resizer_(resizer),
        scaling_(scaling),
        augment_key_(Random(seed).Fork("augment")),
        index_(IndexRecords(settings_)),
        data_sets_(DataSetsOf(settings_, *index_)),
        order_(MakeOrder(settings_, data_sets_, seed)) {}

  int64_t records() const { return index_->size(); }

  std::optional<int64_t> length() const {
    if (!order_.length()) return std::nullopt;
    return DivideUp(*order_.length(), settings_.sample_1_of_n_examples);
  }

  InputSurvey Survey() const {
    InputSurvey survey = {.records = records(), .length = length().value_or(0)};
    const int64_t positions = std::min(length().value_or(records()), records());
    const int64_t samples = std::min(positions, kPhotosSampled);
    // By a prime step, so that a survey which ends early is still spread out.
    const auto sampled = [&](int64_t i) { return i * kSampleStep % samples * positions / samples; };
    for (int64_t i = 0; i < std::min(samples, PositionsAhead()); ++i) index_->Prefetch(RecordAt(sampled(i)));
    int64_t bytes_read = 0;
    for (int64_t i = 0; i < samples && bytes_read < kMostBytesSampled; ++i) {
      const int64_t position = sampled(i);
      AddToSurvey(RecordAt(position), position, survey);
      bytes_read += index_->Bytes(RecordAt(position));
    }
    // One far larger photo would decide the peak.
    if (settings_.largest_photo && settings_.largest_photo < records())
      AddToSurvey(*settings_.largest_photo, 0, survey);
    const auto bytes = [&](int64_t record) { return index_->Bytes(record); };
    AddToSurvey(std::ranges::max(std::views::iota(int64_t{0}, records()), {}, bytes), 0, survey);
    return survey;
  }

  void LimitReaders(int readers) { least_lease_ = kRecordBytesAtOnce / readers; }

  int64_t PositionsAhead() const { return index_->RecordsAhead(); }

  void Prefetch(Range positions) const {
    if (PositionsAhead() == 0) return;
    const int64_t end = std::min(positions.end, length().value_or(positions.end));
    for (int64_t position = positions.begin; position < end; ++position) index_->Prefetch(RecordAt(position));
  }

  LabelledPhoto At(int64_t position) const { return Load(*index_, RecordAt(position), settings_); }

  // A bad record may change a batch's size, so all are begun anew after one.
  void Read(std::span<const Range> parts, ThreadPool& pool, std::span<Batch> batches) {
    Require(parts.size() == batches.size(), "each range of positions needs a batch");
    std::vector<Slot> slots;
    do {
      slots.clear();
      for (size_t part = 0; part < parts.size(); ++part) {
        int index = 0;
        for (int64_t position = parts[part].begin; position < parts[part].end; ++position) {
          if (!bad_.contains(RecordAt(position))) slots.push_back({position, &batches[part], index++});
        }
      }
    } while (!TryToFill(slots, pool, batches));
  }

  Findings TakeWarnings() { return std::exchange(warnings_, {}); }

 private:
  // Where the sample of a position goes.
  struct Slot {
    int64_t position;
    Batch* batch;
    int index;
    Size augmented;
  };

  int64_t RecordAt(int64_t position) const {
    const RecordOrder::Choice choice = order_.At(position * settings_.sample_1_of_n_examples);
    const Range set = data_sets_[choice.data_set];
    int64_t record = set.begin + choice.record;
    for (int64_t tried = 1; !order_.length() && tried < set.size() && bad_.contains(record); ++tried)
      record = set.begin + (choice.record + tried) % set.size();
    return record;
  }

  // A bad record is reported when its turn comes.
  void AddToSurvey(int64_t record, int64_t position, InputSurvey& survey) const {
    survey.record_bytes = std::max(survey.record_bytes, index_->Bytes(record));
    Tally faults;
    faults.Attempt([&] { AddToSurvey(Load(*index_, record, settings_), position, survey); });
    ThrowIfCloudFault(faults.Grouped());
  }

  void AddToSurvey(LabelledPhoto photo, int64_t position, InputSurvey& survey) const {
    LazyImage image(photo.encoded, photo.where);
    const Size stored = image.size();
    Augment(settings_.augmentations, augment_key_.Fork(position), image, photo.objects);
    const Size resized = resizer_.Resized(image.size());
    const auto raise = [](auto& most, auto value) { most = std::max(most, value); };
    if (Pixels(stored) > Pixels(survey.stored)) {
      survey.stored = stored;
      survey.stored_where = photo.where;
    }
    if (Pixels(resized) > Pixels(survey.largest)) survey.largest = resized;
    raise(survey.envelope.height, resized.height);
    raise(survey.envelope.width, resized.width);
    // A crop is shrunk less than the whole photo would be, and may not be reduced at all.
    const float shrink = ShrinkOf(stored, resizer_.Resized(stored));
    const bool is_edited = !settings_.augmentations.empty();
    raise(survey.likely_decoding_bytes,
          BytesToShrink(photo.encoded, photo.where, is_edited ? shrink / 2 : shrink));
    raise(survey.most_decoding_bytes, BytesToShrink(photo.encoded, photo.where, is_edited ? 1 : shrink));
  }

  bool TryToFill(std::span<Slot> slots, ThreadPool& pool, std::span<Batch> batches) {
    // Where the size depends on the photos, their headers are read and their augmentation drawn beforehand.
    // That costs far less than decoding, and spares holding a batch of photos.
    const auto measure = [](Slot& slot, LabelledPhoto&, LazyImage& image, Size) {
      slot.augmented = image.size();
    };
    if (!resizer_.FixedSize() && !TryEach(slots, pool, measure)) return false;
    for (Batch& batch : batches) {
      std::vector<Size> sizes;
      for (const Slot& slot : slots) {
        if (slot.batch == &batch) sizes.push_back(slot.augmented);
      }
      batch.Reset(static_cast<int>(sizes.size()), BatchSize(sizes, resizer_));
    }
    return TryEach(slots, pool, [&](Slot& slot, LabelledPhoto& photo, LazyImage& image, Size stored) {
      Sample& sample = slot.batch->samples[slot.index];
      sample.position = slot.position;
      sample.original_size = stored;
      slot.batch->Place(slot.index, image, resizer_, scaling_);
      SetLabels(photo, slot.batch->size, sample);
    });
  }

  // Gives each photo to `use`, augmented. False if one turned out to be bad.
  bool TryEach(std::span<Slot> slots, ThreadPool& pool,
               const std::function<void(Slot&, LabelledPhoto&, LazyImage&, Size stored)>& use) {
    std::vector<std::optional<Finding>> faults(slots.size());
    pool.ParallelFor(std::ssize(slots), [&](int64_t index, int /*worker*/) {
      const int64_t position = slots[index].position;
      try {
        const ByteGate::Lease lease(gate_, std::max(least_lease_, 2 * index_->Bytes(RecordAt(position))));
        LabelledPhoto photo = At(position);
        LazyImage image(photo.encoded, photo.where);
        const Size stored = image.size();
        Augment(settings_.augmentations, augment_key_.Fork(position), image, photo.objects);
        use(slots[index], photo, image, stored);
      } catch (const Error& error) {
        ThrowIfCloudFault(error.findings());
        faults[index] = error.findings().front();
      }
    });
    std::map<int64_t, Finding> bad;
    for (size_t i = 0; i < slots.size(); ++i) {
      if (std::optional<Finding>& fault = faults[i])
        bad.try_emplace(RecordAt(slots[i].position), *std::move(fault));
    }
    for (auto& [record, fault] : bad) Skip(record, std::move(fault));
    return bad.empty();
  }

  void Skip(int64_t record, Finding fault) {
    bad_.insert(record);
    if (std::optional<Finding> excess = TooManyBadRecords(settings_, std::ssize(bad_), records()))
      throw Error(Findings{std::move(fault), *std::move(excess)});
    fault.severity = Severity::kWarning;
    fault.message += "; the record is skipped";
    warnings_.push_back(std::move(fault));
  }

  void SetLabels(LabelledPhoto& photo, Size padded, Sample& sample) const {
    sample.where = photo.where;
    sample.verified_classes = std::move(photo.verified_classes);
    std::ranges::copy_if(photo.objects, std::back_inserter(sample.ground_truth), HasClass);
    sample.objects = std::move(photo.objects);
    sample.objects.resize(std::min<size_t>(sample.objects.size(), settings_.max_number_of_boxes));
    const Box canvas = {0, 0, static_cast<float>(padded.height) / static_cast<float>(sample.true_size.height),
                        static_cast<float>(padded.width) / static_cast<float>(sample.true_size.width)};
    for (Object& object : sample.objects) object.box = RelativeTo(object.box, canvas);
  }

  InputSettings settings_;
  Resizer resizer_;
  PixelScaling scaling_;
  Random augment_key_;
  std::shared_ptr<const RecordIndex> index_;
  std::vector<Range> data_sets_;
  RecordOrder order_;
  ByteGate gate_{kRecordBytesAtOnce};
  int64_t least_lease_ = 0;
  std::set<int64_t> bad_;
  Findings warnings_;
};

std::optional<Finding> TooManyBadRecords(const InputSettings& settings, int64_t bad, int64_t records) {
  if (bad * kRecordsForEachBadOne <= records) return std::nullopt;
  return Finding{Severity::kError, "too-many-bad-records", settings.name,
                 fmt::format("{} of {} cannot be used, which is more than one in a thousand", bad,
                             Counted(records, "record")),
                 "Mend or remove them, and run this again. boxwright check finds them all."};
}

InputPipeline::InputPipeline(InputSettings settings, const Resizer& resizer, const PixelScaling& scaling,
                             uint64_t seed)
    : state_(std::make_unique<State>(std::move(settings), resizer, scaling, seed)) {}
InputPipeline::InputPipeline(InputPipeline&&) noexcept = default;
InputPipeline& InputPipeline::operator=(InputPipeline&&) noexcept = default;
InputPipeline::~InputPipeline() = default;

int64_t InputPipeline::records() const { return state_->records(); }
std::optional<int64_t> InputPipeline::length() const { return state_->length(); }
InputSurvey InputPipeline::Survey() const { return state_->Survey(); }
void InputPipeline::LimitReaders(int readers) { state_->LimitReaders(readers); }
int64_t InputPipeline::PositionsAhead() const { return state_->PositionsAhead(); }
void InputPipeline::Prefetch(Range positions) const { state_->Prefetch(positions); }
Findings InputPipeline::TakeWarnings() { return state_->TakeWarnings(); }

void InputPipeline::Read(int64_t first_position, int count, ThreadPool& pool, Batch& batch) {
  Prefetch({first_position, first_position + std::max<int64_t>(2 * count, PositionsAhead())});
  Read(std::array{Range{first_position, first_position + count}}, pool, {&batch, 1});
}

void InputPipeline::Read(std::span<const Range> parts, ThreadPool& pool, std::span<Batch> batches) {
  state_->Read(parts, pool, batches);
}

Image InputPipeline::Photo(int64_t position, int largest_side) const {
  const LabelledPhoto photo = state_->At(position);
  LazyImage image(photo.encoded, photo.where);
  image.Resize(WithinSide(image.size(), largest_side), ResizeMethod::kArea);
  return image.ToImage();
}

}  // namespace boxwright
