#include "prepare/data_set.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "base/text.h"
#include "prepare/annotation_reading.h"
#include "prepare/class_lists.h"
#include "prepare/given_split.h"
#include "prepare/pairing.h"
#include "prepare/photo_folder.h"
#include "storage/files.h"

namespace boxwright {
namespace {

class DataSetReader {
 public:
  DataSetReader(const DataSource& source, Observer& observer)
      : source_(source), observer_(observer), folder_(source.images) {
    if (folder_.names().empty()) {
      throw Error("no-photos", source.images, "the folder holds no photos",
                  "Name a folder with JPEG, PNG, BMP, GIF, TIFF or WebP files in it or below it.");
    }
  }

  DataSet Read(ThreadPool& pool) {
    AnnotationSearch search = FindAnnotations(source_.annotations, source_.format, folder_, pool, observer_);
    // A photo goes with the first file that has it. One of all the photos, or trainval, would hide its split.
    if (!HasFileForEachPhoto(search.format))
      std::ranges::stable_sort(search.files, std::greater(),
                               [](const std::string& path) { return UseOfFile(path); });
    data_.format = search.format;
    data_.faults = search.faults;
    if (source_.image_list) taken_ = ReadPhotoList(*source_.image_list, folder_, data_.faults);
    FindClassLists(search.files);
    data_.files = ReadAnnotations(search, lists_, pool, observer_);
    pairing_ = PairWithPhotos(data_.format, data_.files, folder_, taken_);
    GatherFaults();
    GatherClasses();
    GatherPhotos();
    for (AnnotationFile& file : data_.files) file = {std::move(file.path), file.is_relative, file.json_list};
    return std::move(data_);
  }

 private:
  bool IsTaken(size_t photo) const { return !taken_ || (*taken_)[photo]; }

  void FindClassLists(const std::vector<std::string>& paths) {
    lists_.resize(paths.size());
    if (data_.format != AnnotationFormat::kYolo) {
      if (!source_.class_names) return;
      data_.faults.Add({Severity::kWarning, "flag-no-effect", "--class_names",
                        "has no effect: only YOLO annotations need it", "Remove it."});
      return;
    }
    finder_.emplace(source_.annotations, source_.images, source_.class_names);
    for (size_t i = 0; i < paths.size(); ++i) {
      const std::string folder = ParentFolder(paths[i]);
      lists_[i] = i > 0 && folder == ParentFolder(paths[i - 1]) ? lists_[i - 1] : finder_->For(folder);
    }
    if (std::ranges::contains(lists_, nullptr))
      observer_.Say(
          "No list of classes was found, so class 0 is the label map's first. --class_names gives a list.");
  }

  void GatherFaults() {
    std::vector<bool> matters = pairing_.is_relevant;
    if (taken_ && HasFileForEachPhoto(data_.format)) {
      matters.assign(matters.size(), false);
      for (size_t i = 0; i < pairing_.entries.size(); ++i) {
        if (pairing_.entries[i] && IsTaken(i)) matters[pairing_.entries[i]->file] = true;
      }
    }
    for (size_t i = 0; i < data_.files.size(); ++i) {
      if (matters[i]) data_.faults.Add(data_.files[i].faults);
    }
    data_.faults.Add(pairing_.faults);
  }

  int32_t LabelOf(const ClassName& entry) {
    const auto [known, is_new] =
        labels_.try_emplace({entry.name, entry.name.empty() ? entry.id : std::nullopt}, data_.classes.size());
    if (is_new) data_.classes.push_back(entry);
    if (data_.classes.size() > kMaxClasses) ThrowOverLimit(source_.annotations, "classes", kMaxClasses);
    return known->second;
  }

  void GatherClasses() {
    std::set<const ClassListFile*> seen = {nullptr};
    for (size_t i = 0; i < data_.files.size(); ++i) {
      if (!pairing_.is_relevant[i]) continue;
      if (seen.insert(lists_[i]).second) {
        observer_.Say("The classes are named in " + lists_[i]->path + ".");
        for (const auto& [id, name] : lists_[i]->list.names) LabelOf({name, id});
        data_.parts.insert(lists_[i]->list.parts.begin(), lists_[i]->list.parts.end());
      }
      AnnotationFile& file = data_.files[i];
      std::vector<int32_t> labels;
      labels.reserve(file.classes.size());
      for (const ClassName& entry : file.classes) {
        // A number that the list lacks is a fault already.
        labels.push_back(entry.name.empty() && lists_[i] != nullptr ? 0 : LabelOf(entry));
      }
      for (MarkedPhoto& photo : file.photos) {
        for (Mark& mark : photo.marks) mark.label = labels[mark.label];
      }
    }
  }

  // Those among annotated photos. A folder with none that is annotated holds something else, such as masks.
  std::vector<bool> FindUnannotated() const {
    std::set<std::string> folders;
    for (size_t i = 0; i < pairing_.entries.size(); ++i) {
      if (pairing_.entries[i]) folders.insert(ParentFolder(folder_.names()[i]));
    }
    std::vector<bool> found(pairing_.entries.size());
    for (size_t i = 0; i < found.size(); ++i) {
      found[i] =
          !pairing_.entries[i] && IsTaken(i) &&
          (source_.keep_unannotated.value_or(false) || folders.contains(ParentFolder(folder_.names()[i])));
    }
    return found;
  }

  void GatherPhotos() {
    const bool has_all_files = HasFileForEachPhoto(data_.format) && IsFolder(source_.annotations);
    const bool keeps =
        source_.keep_unannotated.value_or(data_.format == AnnotationFormat::kYolo && has_all_files);
    const std::vector<bool> unannotated = FindUnannotated();
    std::vector<int> kept, left_out, elsewhere;
    for (int i = 0; i < std::ssize(unannotated); ++i) {
      if (!IsTaken(i)) continue;
      const std::optional<Entry>& entry = pairing_.entries[i];
      if (!entry) (unannotated[i] ? (keeps ? kept : left_out) : elsewhere).push_back(i);
      if (!entry && !(keeps && unannotated[i])) continue;
      LabelledPhoto& photo = data_.photos.emplace_back(LabelledPhoto{folder_.names()[i], folder_.PathOf(i)});
      if (!entry) continue;
      photo.file = entry->file;
      photo.marked = std::move(data_.files[entry->file].photos[entry->photo]);
      for (auto [row, end] = pairing_.further_rows.equal_range(i); row != end; ++row)
        std::ranges::copy(data_.files[entry->file].photos[row->second.photo].marks,
                          std::back_inserter(photo.marked.marks));
    }
    // After an error, they may be the photos whose annotations could not be read.
    if (source_.keep_unannotated || data_.faults.HasErrors()) return;
    const std::string to_keep = "If they show no objects, keep them with --unannotated keep.";
    Note(2 * kept.size() > data_.photos.size(), kept, "kept as showing no objects",
         "If they are not labelled yet, give --unannotated skip.");
    Note(has_all_files || taken_, left_out, "left out", to_keep);
    Note(false, elsewhere, "left out, like all in that folder", to_keep);
  }

  void Note(bool is_suspect, const std::vector<int>& photos, std::string_view fate, const std::string& fix) {
    if (photos.empty()) return;
    const std::string others =
        photos.size() == 1 ? "it has" : "it and " + Counted(std::ssize(photos) - 1, "other photo") + " have";
    data_.faults.Add(
        {is_suspect ? Severity::kWarning : Severity::kAdvice, "photo-unannotated", folder_.PathOf(photos[0]),
         fmt::format("{} no annotation, and {} {}", others, photos.size() == 1 ? "is" : "are", fate), fix},
        std::string(fate));
  }

  const DataSource& source_;
  Observer& observer_;
  PhotoFolder folder_;
  std::optional<std::vector<bool>> taken_;
  std::optional<ClassLists> finder_;
  std::vector<const ClassListFile*> lists_;  // One for each file.
  Pairing pairing_;
  std::map<std::pair<std::string, std::optional<int64_t>>, int32_t> labels_;
  DataSet data_;
};

}  // namespace

DataSet ReadDataSet(const DataSource& source, ThreadPool& pool, Observer& observer) {
  DataSource meant = source;
  // YOLO's users know a data set by its YAML file.
  if (IsYaml(source.annotations) &&
      source.format.value_or(AnnotationFormat::kYolo) == AnnotationFormat::kYolo) {
    meant.annotations = ParentFolder(source.annotations);
    meant.format = AnnotationFormat::kYolo;
    meant.class_names = source.class_names.value_or(source.annotations);
  }
  return DataSetReader(meant, observer).Read(pool);
}

}  // namespace boxwright
