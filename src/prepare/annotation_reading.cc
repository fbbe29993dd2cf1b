#include "prepare/annotation_reading.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/arithmetic.h"
#include "base/text.h"
#include "formats/annotations/coco.h"
#include "formats/annotations/csv.h"
#include "formats/annotations/labelme.h"
#include "formats/annotations/voc.h"
#include "formats/annotations/yolo.h"
#include "prepare/meter.h"
#include "storage/input_file.h"
#include "storage/system/path.h"

namespace boxwright {
namespace {

using enum AnnotationFormat;

constexpr int64_t kMebibyte = 1 << 20;
constexpr int64_t kMaxVocOrYoloBytes = 32 * kMebibyte;
constexpr int64_t kMaxCsvBytes = 2047 * kMebibyte;
// It may hold its photo.
constexpr int64_t kMaxLabelMeBytes = 512 * kMebibyte;

AnnotationFile ReadCoco(const std::string& path, Observer& observer) {
  const InputFile file(path);
  Meter meter(observer, fmt::format("reading {}, MiB", BaseName(path)), DivideUp(file.size(), kMebibyte));
  std::string piece;
  int64_t offset = 0;
  return ParseCoco(
      [&]() -> std::string_view {
        piece = file.Read(offset, std::min(kMebibyte, file.size() - offset));
        offset += std::ssize(piece);
        meter.Reach(DivideUp(offset, kMebibyte));
        return piece;
      },
      path);
}

AnnotationFile ReadYolo(const std::string& path, const ClassListFile* names) {
  AnnotationFile file =
      ParseYolo(ReadFile(path, kMaxVocOrYoloBytes), path, names != nullptr && names->list.has_keypoints);
  if (names == nullptr) return file;
  for (ClassName& entry : file.classes) {
    const auto named = names->list.names.find(entry.id.value());
    if (named != names->list.names.end()) entry.name = named->second;
  }
  std::erase_if(file.photos[0].marks, [&](const Mark& mark) {
    const ClassName& entry = file.classes[mark.label];
    if (!entry.name.empty()) return false;
    file.faults.Add(
        {Severity::kError, "class-undefined", file.Place(mark.place),
         fmt::format("class {} is not in {}, which names {}, counting from 0", entry.id.value(), names->path,
                     Counted(std::ssize(names->list.names), "class", "classes")),
         "Restore the whole list, in the order that the photos were labelled with; some tools rewrite "
         "it. --class_names gives another list."});
    return true;
  });
  return file;
}

AnnotationFile Read(AnnotationFormat format, const std::string& path, const ClassListFile* names,
                    Observer& observer) {
  AnnotationFile file = {.path = path,
                         .photos = std::vector<MarkedPhoto>(HasFileForEachPhoto(format) ? 1 : 0)};
  file.faults.Attempt([&] {
    if (format == kVoc) file = ParseVoc(ReadFile(path, kMaxVocOrYoloBytes), path);
    if (format == kCoco) file = ReadCoco(path, observer);
    if (format == kCsv) file = ParseCsv(ReadFile(path, kMaxCsvBytes), path);
    if (format == kYolo) file = ReadYolo(path, names);
    if (format == kLabelMe) file = ParseLabelMe(SourceOf(ReadFile(path, kMaxLabelMeBytes)), path);
  });
  return file;
}

}  // namespace

std::vector<AnnotationFile> ReadAnnotations(const AnnotationSearch& search,
                                            const std::vector<const ClassListFile*>& lists, ThreadPool& pool,
                                            Observer& observer) {
  std::vector<AnnotationFile> files(search.files.size());
  const auto read = [&](int64_t i) { files[i] = Read(search.format, search.files[i], lists[i], observer); };
  if (HasFileForEachPhoto(search.format)) {
    Meter(observer, "reading annotations", std::ssize(files)).ForEach(pool, std::ssize(files), read);
  } else {
    for (int64_t i = 0; i < std::ssize(files); ++i) read(i);
  }
  return files;
}

}  // namespace boxwright
