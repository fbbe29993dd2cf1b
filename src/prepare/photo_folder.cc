#include "prepare/photo_folder.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <optional>
#include <set>
#include <tuple>
#include <utility>

#include "imaging/photo_files.h"
#include "prepare/file_tree.h"
#include "storage/system/path.h"

namespace boxwright {
namespace {

using Words = std::set<std::string, std::less<>>;

constexpr size_t kFewNamesakes = 16;

std::string_view LastPart(std::string_view path) { return path.substr(path.find_last_of("/\\") + 1); }

std::string_view WithoutPhotoExtension(std::string_view path) {
  return HasPhotoExtension(path) ? path.substr(0, path.rfind('.')) : path;
}

std::string Key(std::string_view name) {
  return absl::AsciiStrToLower(WithoutPhotoExtension(LastPart(name)));
}

Words Split(std::string_view text, std::string_view separators) {
  return absl::StrSplit(absl::AsciiStrToLower(text), absl::ByAnyChar(separators), absl::SkipEmpty());
}

Words FoldersOf(std::string_view path) {
  return Split(path.substr(0, path.size() - LastPart(path).size()), "/");
}

// The length of the folders that both paths start with.
size_t CommonFolders(std::string_view a, std::string_view b) {
  return a.substr(0, std::ranges::mismatch(a, b).in1 - a.begin()).rfind('/') + 1;
}

int CountLastFoldersAlike(std::string_view a, std::string_view b) {
  a.remove_suffix(LastPart(a).size());
  b.remove_suffix(LastPart(b).size());
  return static_cast<int>(
             std::count(a.rbegin(), std::mismatch(a.rbegin(), a.rend(), b.rbegin(), b.rend()).first, '/')) -
         1;
}

// 3 for the same name, down to 0 for another letter case and another extension.
int NameLikeness(std::string_view a, std::string_view b) {
  return (absl::EqualsIgnoreCase(a, b) ? 2 : 0) +
         (WithoutPhotoExtension(a) == WithoutPhotoExtension(b) ? 1 : 0);
}

}  // namespace

// Frames of videos have thousands of namesakes, so only those in the rarest of the folders are compared.
std::set<int> PhotoFolder::Namesakes::Near(const Words& folders) const {
  std::multimap<size_t, const std::vector<int>*> by_size = {{photos.size(), &photos}};
  for (const std::string& word : folders) {
    if (const auto within = by_folder.find(word); within != by_folder.end())
      by_size.emplace(within->second.size(), &within->second);
  }
  std::set<int> near;
  for (const auto& [size, within] : by_size) {
    if (size <= std::max(by_size.begin()->first, kFewNamesakes)) near.insert(within->begin(), within->end());
  }
  return near;
}

PhotoFolder::PhotoFolder(std::string folder)
    : folder_(std::move(folder)), absolute_(JoinPath(AbsolutePath(folder_), "")), names_(ListTree(folder_)) {
  std::erase_if(names_, [](const std::string& name) {
    return !HasPhotoExtension(name) || name.ends_with(kDrawnPhotoEnding);
  });
  for (int i = 0; i < std::ssize(names_); ++i) by_stem_[Key(names_[i])].photos.push_back(i);
  for (auto& [stem, namesakes] : by_stem_) {
    if (namesakes.photos.size() <= kFewNamesakes) continue;
    for (const int photo : namesakes.photos) {
      for (const std::string& word : FoldersOf(names_[photo])) namesakes.by_folder[word].push_back(photo);
    }
  }
}

std::string PhotoFolder::PathOf(int photo) const { return JoinPath(folder_, names_[photo]); }

bool PhotoFolder::HasNamesake(std::string_view name) const { return by_stem_.contains(Key(name)); }

PhotoFolder::Match PhotoFolder::Find(std::string_view name, std::string_view file) const {
  const auto found = by_stem_.find(Key(name));
  if (found == by_stem_.end()) return {};
  std::string stated(WithoutPhotoExtension(name));
  std::ranges::replace(stated, '\\', '/');
  stated = NormalPath(stated);
  const std::string beside = NormalPath(JoinPath(ParentFolder(file), stated));

  // The folders that the file and the photos have in common tell nothing.
  const size_t common = CommonFolders(file, absolute_);
  Words context = FoldersOf(stated);
  context.merge(FoldersOf(file.substr(common)));
  // As in instances_train2017.json; but the number of a frame must not pass for that of a video.
  if (Key(WithoutExtension(file)) != found->first) context.merge(Split(LastPart(file), "_-. "));

  Match match;
  std::optional<std::tuple<Fit, int, ptrdiff_t>> best;
  for (const int photo : found->second.Near(context)) {
    const std::string path = absolute_ + std::string(WithoutPhotoExtension(names_[photo]));
    const Words folders = FoldersOf(std::string_view(path).substr(common));
    const auto shared =
        std::ranges::count_if(folders, [&](const auto& word) { return context.contains(word); });
    const Fit fit = {path == beside, stated.contains('/') && path.ends_with("/" + stated),
                     static_cast<int>(shared), CountLastFoldersAlike(path, beside)};
    const std::tuple score(fit, NameLikeness(LastPart(name), LastPart(names_[photo])),
                           -std::ranges::count(names_[photo], '/'));
    if (score < best) continue;
    if (score > best) match = {{}, fit};
    best = score;
    match.photos.push_back(photo);
  }
  return match;
}

}  // namespace boxwright
