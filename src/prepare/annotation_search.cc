#include "prepare/annotation_search.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "base/spelling.h"
#include "base/text.h"
#include "formats/annotations/csv.h"
#include "formats/annotations/yolo.h"
#include "prepare/file_tree.h"
#include "prepare/meter.h"
#include "storage/files.h"
#include "storage/input_file.h"

namespace boxwright {
namespace {

using enum AnnotationFormat;

constexpr int64_t kStartBytes = 1 << 16;

// What a file's start shows is sure. A file that only has the name of a photo is likely, and must be read so
// that damage to it is reported. The extension alone makes it possible.
enum class Evidence { kNone, kPossible, kLikely, kSure };

struct Guess {
  Evidence evidence = Evidence::kNone;
  AnnotationFormat format = kVoc;
};

std::optional<AnnotationFormat> FormatOfExtension(const std::string& extension, bool is_named_after_photo) {
  if (extension == ".xml") return kVoc;
  if (extension == ".json") return is_named_after_photo ? kLabelMe : kCoco;
  if (extension == ".csv" || extension == ".tsv") return kCsv;
  return extension == ".txt" ? std::optional(kYolo) : std::nullopt;
}

std::optional<AnnotationFormat> FormatOfStart(std::string start, AnnotationFormat by_extension) {
  if (by_extension == kYolo && LooksLikeYolo(start)) return kYolo;
  if (by_extension == kYolo || by_extension == kCsv)
    return LooksLikeCsv(start) ? std::optional(kCsv) : std::nullopt;
  absl::AsciiStrToLower(&start);
  const auto has = [&](std::string_view text) { return start.contains(text); };
  if (by_extension == kVoc)
    return has("<annotation") && !has("<annotations") ? std::optional(kVoc) : std::nullopt;
  if (has("\"shapes\"") && has("\"points\"")) return kLabelMe;
  if (has("\"images\"") || has("\"annotations\"") || has("\"categories\"")) {
    if (has("\"id\"") || has("\"image_id\"")) return kCoco;
  }
  return has("\"shapes\"") || has("\"imagedata\"") ? std::optional(kLabelMe) : std::nullopt;
}

Guess GuessFormat(const std::string& path, const PhotoFolder& photos) {
  const bool is_named_after_photo = photos.HasNamesake(WithoutExtension(path));
  const std::optional<AnnotationFormat> usual = FormatOfExtension(LowerExtension(path), is_named_after_photo);
  if (!usual) return {};
  std::string start;
  try {
    const InputFile file(path);
    start = file.Read(0, std::min(file.size(), kStartBytes));
  } catch (const Error& error) {
    // Any other fault is reported if the file is chosen.
    ThrowIfCloudFault(error.findings());
  }
  if (const auto shown = FormatOfStart(std::move(start), *usual)) return {Evidence::kSure, *shown};
  return {is_named_after_photo ? Evidence::kLikely : Evidence::kPossible, *usual};
}

// COCO's own folder holds these beside the boxes of the same photos.
bool IsOfAnotherCocoTask(const std::string& path) {
  const std::string name = BaseName(path);
  return name.ends_with(".json") &&
         std::ranges::any_of(
             std::array{"captions_", "person_keypoints_", "stuff_", "panoptic_", "image_info_"},
             [&](const char* task) { return name.starts_with(task); });
}

[[noreturn]] void ThrowNotFound(const std::string& path, const std::string& message) {
  throw Error(
      "annotations-not-found", path, message,
      "Give Pascal VOC (.xml), COCO (.json), CSV, YOLO (.txt) or LabelMe (.json) annotations, or a folder "
      "above them. --format names the format of a file with another extension.");
}

AnnotationFormat FormatOfFile(const std::string& path, const PhotoFolder& photos) {
  const InputFile must_exist(path);
  const Guess guess = GuessFormat(path, photos);
  if (guess.evidence == Evidence::kNone)
    ThrowNotFound(path, "its extension is not that of any annotation format");
  return guess.format;
}

// Text files and XML files are too common for their extension to mean anything.
bool IsCandidate(const Guess& guess) {
  return guess.evidence > Evidence::kPossible ||
         (guess.evidence == Evidence::kPossible && !HasFileForEachPhoto(guess.format));
}

AnnotationFormat ChooseFormat(const std::string& folder, const std::vector<std::string>& paths,
                              const std::vector<Guess>& guesses, Evidence best) {
  std::map<AnnotationFormat, std::vector<size_t>> found;
  for (size_t i = 0; i < paths.size(); ++i) {
    if (guesses[i].evidence == best && IsCandidate(guesses[i])) found[guesses[i].format].push_back(i);
  }
  if (found.size() == 1) return found.begin()->first;
  std::string kinds;
  std::vector<std::string> flags;
  for (const auto& [format, files] : found) {
    const std::string_view name = kAnnotationFormatNames[static_cast<int>(format)];
    kinds += fmt::format("\n  {}: {}, such as {}", name, Counted(std::ssize(files), "file"), paths[files[0]]);
    flags.push_back(fmt::format("--format {}", name));
  }
  throw Error("annotations-ambiguous", folder, "the folder holds annotations in several formats" + kinds,
              fmt::format("Choose with {}, or name one file or subfolder.", Alternatives(flags)));
}

}  // namespace

AnnotationSearch FindAnnotations(const std::string& path, std::optional<AnnotationFormat> wanted,
                                 const PhotoFolder& photos, ThreadPool& pool, Observer& observer) {
  if (!IsFolder(path)) return {wanted ? *wanted : FormatOfFile(path, photos), {path}};
  std::vector<std::string> paths = ListTree(path);
  std::erase_if(paths,
                [](const std::string& name) { return !FormatOfExtension(LowerExtension(name), false); });
  for (std::string& name : paths) name = JoinPath(path, name);
  const auto is_instances = [](const std::string& name) { return BaseName(name).starts_with("instances_"); };
  if (std::ranges::any_of(paths, is_instances) && std::erase_if(paths, IsOfAnotherCocoTask) > 0)
    observer.Say("COCO's files for other tasks than instances are passed over.");
  std::vector<Guess> guesses(paths.size());
  Meter(observer, "looking for annotations", std::ssize(paths))
      .ForEach(pool, std::ssize(paths), [&](int64_t i) { guesses[i] = GuessFormat(paths[i], photos); });

  Evidence best = Evidence::kNone;
  for (const Guess& guess : guesses) {
    if (IsCandidate(guess) && guess.format == wanted.value_or(guess.format))
      best = std::max(best, guess.evidence);
  }
  if (best == Evidence::kNone) {
    ThrowNotFound(path, wanted ? fmt::format("the folder holds no annotations in {} format",
                                             kAnnotationFormatNames[static_cast<int>(*wanted)])
                               : "the folder holds no annotations");
  }
  AnnotationSearch search = {wanted ? *wanted : ChooseFormat(path, paths, guesses, best)};
  const Evidence least = std::min(best, Evidence::kLikely);
  std::set<std::string> folders;
  for (size_t i = 0; i < paths.size(); ++i) {
    if (guesses[i].format != search.format || guesses[i].evidence < least) continue;
    search.files.push_back(paths[i]);
    folders.insert(ParentFolder(paths[i]));
  }
  // Among YOLO's files stand lists of classes and of photos.
  if (search.format == kYolo) return search;
  for (size_t i = 0; i < paths.size(); ++i) {
    if (guesses[i].evidence >= least || LowerExtension(paths[i]) != LowerExtension(search.files[0]) ||
        !folders.contains(ParentFolder(paths[i]))) {
      continue;
    }
    search.faults.Add({Severity::kWarning, "annotations-not-recognised", paths[i],
                       "it does not look like the annotations beside it, so it is passed over",
                       "If it holds boxes, give it as --annotations to learn what is wrong with it."});
  }
  return search;
}

}  // namespace boxwright
