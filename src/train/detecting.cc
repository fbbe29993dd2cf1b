#include "train/detecting.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <set>
#include <utility>

#include "base/arithmetic.h"
#include "engine/pictures.h"
#include "imaging/codec.h"
#include "imaging/lazy_image.h"
#include "imaging/orientation.h"
#include "imaging/photo_files.h"
#include "storage/files.h"
#include "storage/input_file.h"
#include "storage/writers.h"
#include "train/best_checkpoint.h"
#include "train/memory_plan.h"
#include "train/trained_model.h"

namespace boxwright {
namespace {

// Enough for each thread to draw on a photo of 12 megapixels.
constexpr int64_t kBytesWaitingPerThread = int64_t{96} << 20;

bool IsPhotoName(const std::string& name) {
  return !name.starts_with('.') && !name.ends_with(kDrawnPhotoEnding) && HasPhotoExtension(name);
}

std::vector<std::string> ListPhotos(const std::vector<std::string>& paths) {
  std::vector<std::string> photos;
  for (const std::string& path : paths) {
    if (!IsFolder(path)) {
      photos.push_back(path);
      continue;
    }
    const size_t before = photos.size();
    for (const auto& [name, is_folder] : ListEntries(path)) {
      if (IsPhotoName(name) && !is_folder) photos.push_back(JoinPath(path, name));
    }
    if (photos.size() == before) {
      throw Error("no-photos", path, "the folder holds no photos",
                  "Name a folder of JPEG, PNG, BMP or GIF files. Its subfolders are not searched.");
    }
  }
  return photos;
}

LazyImage ViewUpright(std::string_view encoded, const std::string& path) {
  LazyImage view(encoded, path);
  SetUpright(view, ReadExifOrientation(encoded));
  return view;
}

// A file that is not yet decoded, or else pixels.
struct Photo {
  std::string path;
  std::string encoded;
  std::optional<Image> image;
  int64_t bytes = 0;  // The most that it takes on its way through.

  LazyImage View() const { return image ? LazyImage(*image) : ViewUpright(encoded, path); }
};

}  // namespace

class Detecting::Queue {
 public:
  Queue(const Job& job, const DetectOptions& options, Observer& observer,
        std::function<void(const PhotoResult&)> take)
      : job_(job),
        options_(options),
        observer_(observer),
        take_(std::move(take)),
        model_(job, CheckpointReader(ChooseCheckpoint(options.model_dir, options.checkpoint, observer)),
               options.machine, observer),
        memory_(PlanDetection(job, model_.rig())) {}

  void Add(const std::string& path) {
    std::optional<Photo> photo;
    try {
      photo = Read(path);
    } catch (const Error& error) {
      return observer_.Report(error.findings());
    }
    Add(*std::move(photo));
  }

  // Photos wait until there are enough for a pass and for each thread to decode one, or for the memory.
  void Add(Photo photo) {
    const int threads = model_.rig().threads();
    // The plan counts the pixels of one pass.
    const int64_t pixel_bytes =
        std::ssize(waiting_) < PassSize() ? 0 : 3 * kFloatBytes * Pixels(LargestInput(job_.model.resizer, 1));
    const int64_t bytes = photo.bytes + pixel_bytes;
    if (waiting_bytes_ + bytes > std::min(Room() / 2, kBytesWaitingPerThread * threads)) Flush();
    waiting_bytes_ += bytes;
    waiting_.push_back(std::move(photo));
    // The other half of the room is for the next file, which is read before its needs are known.
    if (std::ssize(waiting_) == RoundUp(threads, PassSize()) || waiting_bytes_ > Room() / 2) Flush();
  }

  void Flush() {
    const std::vector<Photo> photos = std::exchange(waiting_, {});
    waiting_bytes_ = 0;
    std::vector<std::optional<PhotoResult>> results = FillBatches(photos);
    for (int64_t pass = 0; pass < std::ssize(batches_); ++pass) {
      if (pass > 0 && observer_.ShouldStop()) {
        results.resize(pass * PassSize());
        break;
      }
      Run(batches_[pass], std::span(results).subspan(pass * PassSize(), batches_[pass].samples.size()));
    }
    batches_.resize(1);
    model_.runner().pool().ParallelFor(std::ssize(results), [&](int64_t i, int) {
      const std::optional<PhotoResult>& result = results[i];
      if (!result || !result->drawn) return;
      Image picture = DecodeUpright(photos[i].encoded, photos[i].path);
      DrawDetections(result->detections, job_.labels, picture);
      WriteFile(*result->drawn, EncodeJpeg(picture));
    });
    for (const std::optional<PhotoResult>& result : results) {
      if (result) take_(*result);
    }
  }

 private:
  int64_t Room() const { return memory_.budget - memory_.worst_peak; }
  int64_t PassSize() const { return memory_.pass.images; }

  void Run(const Batch& batch, std::span<std::optional<PhotoResult>> results) {
    if (std::ranges::none_of(results, &std::optional<PhotoResult>::has_value)) return;
    const Outcome outcome = model_.runner().Infer(Task::kDetect, batch, model_.weights(), Random(0));
    for (size_t i = 0; i < results.size(); ++i) {
      std::optional<PhotoResult>& result = results[i];
      if (!result) continue;
      std::ranges::copy_if(outcome.detections[i], std::back_inserter(result->detections),
                           [&](const Detection& found) { return found.score >= options_.min_score; });
      if (options_.out) result->drawn = NewName(result->path);
    }
  }

  Photo Read(const std::string& path) const {
    Photo photo = {path, ReadFile(path, kMaxPhotoFileBytes)};
    const Size size = ReadImageSize(photo.encoded, path);
    const Size upright = ViewUpright(photo.encoded, path).size();
    const float shrink = ShrinkOf(upright, job_.model.resizer.Resized(upright));
    // A drawn photo is decoded whole, and then held beside its turned copy or its new file.
    photo.bytes = std::ssize(photo.encoded) +
                  (options_.out ? BytesToDecode(photo.encoded, path, Pixels(size)) + 3 * Pixels(size)
                                : BytesToShrink(photo.encoded, path, shrink));
    if (photo.bytes <= Room()) return photo;
    throw Error(
        "out-of-memory", path,
        fmt::format("the photo takes {} MiB, and the model leaves {}", MibNeeded(photo.bytes), Room() >> 20),
        fmt::format("Give --memory {}M, or scale the photo down.",
                    MibNeeded(memory_.budget + 2 * photo.bytes)));
  }

  // A photo that cannot be decoded has no result, and a blank in its place.
  std::vector<std::optional<PhotoResult>> FillBatches(std::span<const Photo> photos) {
    const Resizer& resizer = job_.model.resizer;
    const PixelScaling& scaling = model_.runner().detector().network().scaling;
    std::vector<LazyImage> views;
    std::vector<Size> sizes;
    for (const Photo& photo : photos) sizes.push_back(views.emplace_back(photo.View()).size());
    batches_.resize(DivideUp(std::ssize(photos), PassSize()));
    for (int64_t first = 0; Batch& batch : batches_) {
      const int64_t count = std::min(PassSize(), std::ssize(photos) - first);
      batch.Reset(static_cast<int>(count), BatchSize(std::span(sizes).subspan(first, count), resizer));
      first += count;
    }
    std::vector<std::optional<PhotoResult>> results(photos.size());
    std::vector<Findings> faults(photos.size());
    model_.runner().pool().ParallelFor(std::ssize(photos), [&](int64_t i, int) {
      const auto place = [&](LazyImage& view) {
        batches_[i / PassSize()].Place(static_cast<int>(i % PassSize()), view, resizer, scaling);
      };
      try {
        place(views[i]);
        results[i] = {photos[i].path, sizes[i]};
      } catch (const Error& error) {
        faults[i] = error.findings();
        const Image black({1, 1});
        LazyImage blank(black);
        blank.Resize(sizes[i]);
        place(blank);
      }
    });
    for (const Findings& findings : faults) observer_.Report(findings);
    return results;
  }

  std::string NewName(const std::string& photo) {
    const std::string stem = std::filesystem::path(photo).stem();
    std::string name = stem;
    for (int copy = 2; !names_.insert(name).second; ++copy) name = fmt::format("{}-{}", stem, copy);
    return JoinPath(*options_.out, name + std::string(kDrawnPhotoEnding));
  }

  const Job& job_;
  const DetectOptions& options_;
  Observer& observer_;
  std::function<void(const PhotoResult&)> take_;
  TrainedModel model_;
  MemoryPlan memory_;
  std::vector<Photo> waiting_;
  int64_t waiting_bytes_ = 0;
  std::vector<Batch> batches_;  // One for each pass of the photos that wait.
  std::set<std::string> names_;
};

Detecting::Detecting(const Job& job, const DetectOptions& options, Observer& observer,
                     std::function<void(const PhotoResult&)> take)
    : queue_(std::make_unique<Queue>(job, options, observer, std::move(take))) {}

Detecting::~Detecting() = default;

void Detecting::Add(const std::string& path) { queue_->Add(path); }

void Detecting::Add(Image image) {
  const int64_t bytes = std::ssize(image.rgb);
  queue_->Add(Photo{.image = std::move(image), .bytes = bytes});
}

void Detecting::Flush() { queue_->Flush(); }

void Detect(const Job& job, const DetectOptions& options, Observer& observer,
            const std::function<void(const PhotoResult&)>& take) {
  const std::vector<std::string> paths = ListPhotos(options.paths);
  Detecting detecting(job, options, observer, take);
  if (options.out) MakeFolders(*options.out);
  for (const std::string& path : paths) {
    if (observer.ShouldStop()) return;
    detecting.Add(path);
  }
  detecting.Flush();
}

}  // namespace boxwright
