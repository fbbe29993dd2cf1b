#include "prepare/given_split.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "prepare/file_tree.h"
#include "prepare/pairing.h"
#include "storage/files.h"

namespace boxwright {
namespace {

std::vector<std::string> WordsOf(std::string_view name) {
  return absl::StrSplit(absl::AsciiStrToLower(name), absl::ByAnyChar("0123456789_-. ()"), absl::SkipEmpty());
}

std::optional<Use> UseOfWord(const std::string& word) {
  using enum Use;
  static const std::map<std::string, Use> kUses = {
      {"train", kTrain},         {"training", kTrain}, {"trainval", kTrain},      {"val", kValidate},
      {"valid", kValidate},      {"eval", kValidate},  {"validation", kValidate}, {"validate", kValidate},
      {"evaluation", kValidate}, {"dev", kValidate},   {"test", kTest},           {"testing", kTest}};
  const auto found = kUses.find(word);
  return found != kUses.end() ? std::optional(found->second) : std::nullopt;
}

// None if the words name several, as in train_test_split.
std::optional<Use> UseOfWords(const std::vector<std::string>& words) {
  std::set<Use> uses;
  for (const std::string& word : words) {
    if (const std::optional<Use> use = UseOfWord(word)) uses.insert(*use);
  }
  return uses.size() == 1 ? std::optional(*uses.begin()) : std::nullopt;
}

std::optional<Use> UseOfWholeName(std::string_view name) {
  static const std::set<std::string> kFillers = {"image",  "images", "img",     "imgs",       "photo",
                                                 "photos", "label",  "labels",  "annotation", "annotations",
                                                 "set",    "data",   "dataset", "split",      "list"};
  std::vector<std::string> words = WordsOf(name);
  std::erase_if(words, [](const std::string& word) { return kFillers.contains(word); });
  return words.size() == 1 ? UseOfWord(words[0]) : std::nullopt;
}

// In the order of their uses, so that val.txt has the last word over trainval.txt.
std::multimap<Use, std::string> FindLists(const std::string& folder, const PhotoFolder& photos) {
  std::multimap<Use, std::string> lists;
  for (const std::string& name : ListTree(folder)) {
    const std::string stem = WithoutExtension(BaseName(name));
    // VOC's other lists are of other tasks, and the YOLO file of test.jpg is no list.
    const std::string path = JoinPath(folder, name);
    const bool is_of_boxes = !absl::StrContainsIgnoreCase(path, "ImageSets/") ||
                             absl::EndsWithIgnoreCase(ParentFolder(path), "ImageSets") ||
                             absl::StrContainsIgnoreCase(path, "ImageSets/Main/");
    if (LowerExtension(name) != ".txt" || !is_of_boxes || photos.HasNamesake(stem)) continue;
    if (const std::optional<Use> use = UseOfWholeName(stem)) lists.emplace(*use, path);
  }
  return lists;
}

void PlaceListed(const std::string& path, Use use, const PhotoFolder& photos, DataSet& data,
                 GivenSplit& split) {
  Tally faults;
  std::vector<bool> listed;
  faults.Attempt([&] { listed = ReadPhotoList(path, photos, faults); });
  // A list often outlives some of its photos.
  for (Finding finding : faults.Grouped()) {
    finding.severity = Severity::kWarning;
    data.faults.Add(std::move(finding));
  }
  for (size_t i = 0; i < listed.size(); ++i) {
    if (listed[i]) split.uses[photos.names()[i]] = use;
  }
}

GivenSplit FromLists(const DataSource& source, const PhotoFolder& photos, DataSet& data) {
  // VOC's lists lie beside its folders of photos and of annotations.
  const std::string beside = JoinPath(ParentFolder(AbsolutePath(source.annotations)), "ImageSets");
  const bool looks_beside = source.annotations != source.images && IsFolder(beside);
  GivenSplit split;
  for (const auto& [use, path] : FindLists(looks_beside ? beside : source.images, photos)) {
    if (std::ranges::contains(data.files, path, &AnnotationFile::path)) continue;
    PlaceListed(path, use, photos, data, split);
    split.source = "the lists in " + ParentFolder(path);
  }
  return split;
}

// The names that hold the longest end of a path that any of them holds. Its start may be another computer's.
std::vector<std::string> Under(std::string path, const std::vector<std::string>& names) {
  std::ranges::replace(path, '\\', '/');
  path = JoinPath(NormalPath("/" + path), "");
  std::vector<std::string> found;
  for (size_t start = 0; found.empty() && start + 1 < path.size(); start = path.find('/', start + 1)) {
    std::ranges::copy_if(names, std::back_inserter(found), [&](const std::string& name) {
      return absl::StrContains("/" + name + "/", std::string_view(path).substr(start));
    });
  }
  return found;
}

GivenSplit FromYaml(const DataSource& source, const PhotoFolder& photos, DataSet& data) {
  GivenSplit split = {.source = "the data set's YAML file"};
  // Validation has the last word, since files often give it as the test too.
  for (const char* key : {"train", "test", "val"}) {
    for (auto [part, end] = data.parts.equal_range(key); part != end; ++part) {
      const Use use = UseOfWord(key).value();
      const bool is_list = LowerExtension(part->second) == ".txt";
      const std::vector<std::string> names =
          Under(part->second, is_list ? ListTree(source.images) : photos.names());
      for (const std::string& name : names) {
        if (is_list) PlaceListed(JoinPath(source.images, name), use, photos, data, split);
        if (!is_list) split.uses[name] = use;
      }
    }
  }
  return split;
}

GivenSplit FromNames(const DataSource& source, const DataSet& data) {
  GivenSplit split = {.source = "the names of your folders and files"};
  for (const LabelledPhoto& photo : data.photos) {
    std::optional<Use> use = UseOfFolders(photo.name);
    if (photo.file) {
      // The folders above the one that the user named say nothing.
      std::string_view file = data.files[*photo.file].path;
      file.remove_prefix(file.starts_with(source.annotations) ? source.annotations.size() : file.size());
      if (!use) use = UseOfFolders(file);
      // Both splits of a COCO data set may draw on one folder.
      if (!HasFileForEachPhoto(data.format) && UseOfFile(file)) use = UseOfFile(file);
    }
    if (use) split.uses[photo.name] = *use;
  }
  return split;
}

bool Divides(const GivenSplit& split, const DataSet& data) {
  const auto held = std::ranges::count_if(data.photos, [&](const LabelledPhoto& photo) {
    return split.uses.contains(photo.name) && split.uses.at(photo.name) != Use::kTrain;
  });
  return 0 < held && held < std::ssize(data.photos);
}

}  // namespace

std::optional<Use> UseOfFile(std::string_view path) {
  return UseOfWords(WordsOf(WithoutExtension(path.substr(path.rfind('/') + 1))));
}

std::optional<Use> UseOfFolders(std::string_view path) {
  const std::vector<std::string_view> parts = absl::StrSplit(path, '/');
  for (const std::string_view folder : parts | std::views::reverse | std::views::drop(1)) {
    if (const std::optional<Use> use = UseOfWholeName(folder)) return use;
  }
  return std::nullopt;
}

std::optional<GivenSplit> FindGivenSplit(const DataSource& source, DataSet& data) {
  const PhotoFolder photos(source.images);
  if (GivenSplit split = FromYaml(source, photos, data); Divides(split, data)) return split;
  if (GivenSplit split = FromLists(source, photos, data); Divides(split, data)) return split;
  if (GivenSplit split = FromNames(source, data); Divides(split, data)) return split;
  if (data.parts.contains("val")) {
    data.faults.Add({Severity::kWarning, "split-not-kept", source.annotations,
                     "the YAML file's train and val do not divide these photos, so a new split is made",
                     "To keep your own, have them name different folders of photos here."});
  }
  return std::nullopt;
}

}  // namespace boxwright
