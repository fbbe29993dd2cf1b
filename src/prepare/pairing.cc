#include "prepare/pairing.h"

#include <absl/strings/match.h>
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "base/spelling.h"
#include "base/text.h"
#include "formats/annotations/plain_text.h"
#include "prepare/file_tree.h"
#include "storage/input_file.h"
#include "storage/system/path.h"

namespace boxwright {
namespace {

constexpr int64_t kMaxPhotoListBytes = 1 << 30;

Finding AmbiguousPhoto(std::string where, std::string_view name, const PhotoFolder& photos,
                       const PhotoFolder::Match& match) {
  return {Severity::kError, "photo-ambiguous", std::move(where),
          fmt::format("{} may be {} or {}", Shown(name), photos.PathOf(match.photos[0]),
                      photos.PathOf(match.photos[1])),
          "Give --images the folder that holds only the right one, or rename the other."};
}

Finding MissingPhoto(std::string where, std::string_view name, const PhotoFolder& photos, std::string fix) {
  return {Severity::kError, "photo-missing", std::move(where),
          fmt::format("there is no photo {} for it in {}", Shown(name), photos.folder()), std::move(fix)};
}

// In any order.
auto ContentOf(const AnnotationFile& file, const MarkedPhoto& photo) {
  std::vector<std::tuple<float, float, float, float, std::string_view, std::optional<int64_t>>> content;
  for (const Mark& mark : photo.marks) {
    const ClassName& entry = file.classes[mark.label];
    content.emplace_back(mark.box.ymin, mark.box.xmin, mark.box.ymax, mark.box.xmax, entry.name,
                         entry.name.empty() ? entry.id : std::nullopt);
  }
  std::ranges::sort(content);
  return content;
}

class Pairer {
 public:
  Pairer(AnnotationFormat format, const std::vector<AnnotationFile>& files, const PhotoFolder& photos,
         const std::optional<std::vector<bool>>& taken)
      : format_(format),
        is_per_photo_(HasFileForEachPhoto(format)),
        files_(files),
        photos_(photos),
        taken_(taken) {
    pairing_.entries.resize(photos.names().size());
    ranks_.resize(photos.names().size());
  }

  Pairing Run() {
    for (int file = 0; file < std::ssize(files_); ++file) {
      const std::string absolute = AbsolutePath(files_[file].path);
      for (int photo = 0; photo < std::ssize(files_[file].photos); ++photo) Claim({file, photo}, absolute);
    }
    std::vector<Entry> unpaired;
    std::vector<std::pair<Entry, int>> outranked;
    for (const auto& [entry, photo, rank] : claims_) {
      if (photo < 0 || rank < ranks_[photo]) {
        // With folders that lead elsewhere, it is of a namesake that is not here.
        const bool may_be_it =
            photo >= 0 && !is_per_photo_ && NameOf(entry).find_first_of("/\\") == std::string::npos;
        if (may_be_it) outranked.emplace_back(entry, photo);
        unpaired.push_back(entry);
        continue;
      }
      relevant_.insert(GroupOf(entry.file));
      Settle(entry, photo);
    }
    NoteRelevance();
    if (!ReportTwoSpellings(outranked) && !taken_) ReportUnpaired(unpaired);
    return std::move(pairing_);
  }

 private:
  // A file's own name counts for more than the name inside it, which tools do not update.
  using Rank = std::pair<bool, PhotoFolder::Fit>;

  const MarkedPhoto& At(Entry entry) const { return files_[entry.file].photos[entry.photo]; }
  std::string PlaceOf(Entry entry) const { return files_[entry.file].Place(At(entry).line); }
  std::string GroupOf(int file) const {
    return is_per_photo_ ? ParentFolder(files_[file].path) : files_[file].path;
  }
  bool IsTaken(int photo) const { return !taken_ || (*taken_)[photo]; }
  std::string NameOf(Entry entry) const {
    return is_per_photo_ ? WithoutExtension(BaseName(files_[entry.file].path)) : At(entry).name;
  }

  void Claim(Entry entry, const std::string& file) {
    PhotoFolder::Match match = photos_.Find(NameOf(entry), file);
    const bool is_by_own_name = !match.photos.empty();
    if (is_per_photo_ && match.photos.size() != 1) {
      PhotoFolder::Match inner = photos_.Find(At(entry).name, file);
      const auto is_a_choice = [&](int photo) { return std::ranges::contains(match.photos, photo); };
      if (!is_by_own_name || (inner.photos.size() == 1 && is_a_choice(inner.photos[0])))
        match = std::move(inner);
    }
    if (match.photos.size() > 1) {
      relevant_.insert(GroupOf(entry.file));
      if (std::ranges::any_of(match.photos, [&](int photo) { return IsTaken(photo); }))
        pairing_.faults.Add(AmbiguousPhoto(PlaceOf(entry), NameOf(entry), photos_, match));
      return;
    }
    const int photo = match.photos.empty() ? -1 : match.photos[0];
    if (is_per_photo_ && photo >= 0) CompareNames(entry, photo, file);
    const Rank rank = {is_by_own_name, match.fit};
    claims_.emplace_back(entry, photo, rank);
    if (photo >= 0) ranks_[photo] = std::max(ranks_[photo], rank);
  }

  bool SayTheSame(Entry a, Entry b) const {
    return At(a).marks.size() == At(b).marks.size() &&
           ContentOf(files_[a.file], At(a)) == ContentOf(files_[b.file], At(b));
  }

  // Two that say the same are no fault: a table of all the photos often lies beside those of the splits.
  void Settle(Entry entry, int photo) {
    std::optional<Entry>& first = pairing_.entries[photo];
    if (!first) {
      first = entry;
    } else if (format_ == AnnotationFormat::kCsv && first->file == entry.file &&
               absl::EqualsIgnoreCase(NameOf(*first), NameOf(entry))) {
      pairing_.further_rows.emplace(photo, entry);
    } else if (IsTaken(photo) && !SayTheSame(*first, entry)) {
      pairing_.faults.Add(
          {Severity::kError, "photo-annotated-twice", PlaceOf(entry),
           fmt::format("{} has other boxes in {}", photos_.PathOf(photo), PlaceOf(*first)),
           "Give --annotations the one file or folder that you mean, or remove one of the two."});
    }
  }

  // Returns whether there were any.
  bool ReportTwoSpellings(const std::vector<std::pair<Entry, int>>& outranked) {
    bool found = false;
    for (const auto& [entry, photo] : outranked) {
      const Entry best = pairing_.entries[photo].value();
      if (best.file != entry.file || !IsTaken(photo)) continue;
      found = true;
      pairing_.faults.Add(
          {Severity::kError, "photo-ambiguous", PlaceOf(entry),
           fmt::format("{} may be {}, which {} calls {}, or another photo that is missing",
                       Shown(NameOf(entry)), photos_.PathOf(photo), PlaceOf(best), Shown(NameOf(best))),
           "Write each photo's name in one way."});
    }
    return found;
  }

  void CompareNames(Entry entry, int photo, const std::string& file) {
    const std::vector<int> named = photos_.Find(At(entry).name, file).photos;
    if (named.empty() || std::ranges::contains(named, photo) || !IsTaken(photo) ||
        WithoutExtension(BaseName(photos_.names()[named[0]])) ==
            WithoutExtension(BaseName(photos_.names()[photo]))) {
      return;
    }
    pairing_.faults.Add(
        {Severity::kWarning, "photo-named-otherwise", PlaceOf(entry),
         fmt::format("it is taken for {}, after its own name, but inside it names {}", photos_.PathOf(photo),
                     photos_.PathOf(named[0])),
         "That is right if both were renamed together. boxwright check --out draws the boxes."});
  }

  void NoteRelevance() {
    std::set<std::string> others;
    for (int file = 0; file < std::ssize(files_); ++file) {
      const std::string group = GroupOf(file);
      const bool is_relevant = relevant_.empty() || relevant_.contains(group) || files_[file].photos.empty();
      pairing_.is_relevant.push_back(is_relevant);
      if (is_relevant || !others.insert(group).second) continue;
      pairing_.faults.Add(
          {Severity::kAdvice, "annotations-of-other-photos", group,
           fmt::format("its photos are not those in {}, so it is passed over", photos_.folder()),
           "To take it too, give --images a folder above all the photos."});
    }
  }

  void ReportUnpaired(const std::vector<Entry>& unpaired) {
    std::string fix;
    for (const Entry entry : unpaired) {
      if (!pairing_.is_relevant[entry.file]) continue;
      if (fix.empty())
        fix =
            NearestFreePhoto(NameOf(entry)) + "Check --images, restore the photo, or remove its annotation.";
      pairing_.faults.Add(MissingPhoto(PlaceOf(entry), NameOf(entry), photos_, fix));
    }
  }

  std::string NearestFreePhoto(const std::string& name) const {
    std::vector<std::string> free;
    for (size_t i = 0; i < photos_.names().size(); ++i) {
      const std::string own = BaseName(photos_.names()[i]);
      if (!pairing_.entries[i]) free.push_back(is_per_photo_ ? WithoutExtension(own) : own);
    }
    const std::optional<std::string> nearest = Nearest(BaseName(name), free);
    return nearest ? fmt::format("Did you mean {}? ", *nearest) : "";
  }

  AnnotationFormat format_;
  bool is_per_photo_;
  const std::vector<AnnotationFile>& files_;
  const PhotoFolder& photos_;
  const std::optional<std::vector<bool>>& taken_;
  std::vector<std::tuple<Entry, int, Rank>> claims_;  // With the photo, or -1.
  std::vector<Rank> ranks_;                           // The best claim to each photo.
  std::set<std::string> relevant_;
  Pairing pairing_;
};

}  // namespace

Pairing PairWithPhotos(AnnotationFormat format, const std::vector<AnnotationFile>& files,
                       const PhotoFolder& photos, const std::optional<std::vector<bool>>& taken) {
  return Pairer(format, files, photos, taken).Run();
}

std::vector<bool> ReadPhotoList(const std::string& path, const PhotoFolder& photos, Tally& faults) {
  const std::string bytes = ReadFile(path, kMaxPhotoListBytes);
  const std::string absolute = AbsolutePath(path);
  std::vector<bool> listed(photos.names().size());
  std::string_view text = Utf8Text(bytes, path);
  for (int64_t line = 1; !text.empty(); ++line) {
    std::string_view name = Trimmed(TakeLine(text));
    if (name.empty()) continue;
    if (!photos.HasNamesake(name)) {
      if (name.starts_with('#')) continue;
      const std::string_view first = name.substr(0, name.find_first_of(" \t,;"));
      if (photos.HasNamesake(first)) name = first;
    }
    const PhotoFolder::Match match = photos.Find(name, absolute);
    for (const int photo : match.photos) listed[photo] = true;
    const std::string where = fmt::format("{}:{}", path, line);
    if (match.photos.empty())
      faults.Add(MissingPhoto(where, name, photos, "Check --images, or remove the line."));
    // A mask often has the name of its photo. The annotation tells them apart.
    if (match.photos.size() > 1 &&
        BaseName(photos.names()[match.photos[0]]) == BaseName(photos.names()[match.photos[1]])) {
      faults.Add(AmbiguousPhoto(where, name, photos, match));
    }
  }
  return listed;
}

}  // namespace boxwright
