#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "base/text.h"
#include "report/sections.h"

namespace boxwright::report {
namespace {

constexpr size_t kMostClasses = 100;
// The columns that fit half of the page, and all of it, with their names upright.
constexpr size_t kHalfPageColumns = 5;
constexpr size_t kWholePageColumns = 10;
constexpr size_t kMostListed = 8;

// The matrix's rows, which are also its columns: classes, perhaps one for all others, and the background.
class Heads {
 public:
  explicit Heads(const Scores& scores) {
    std::map<int, int64_t> mistakes;
    for (const auto& [labelled, detected, count] : scores.review.confusion) {
      for (const int id : {labelled, detected}) mistakes[id] += labelled == detected ? 0 : count;
    }
    mistakes.erase(kBackground);
    for (const auto& [id, count] : mistakes) ids_.push_back(id);
    const int64_t others = std::ssize(ids_) - int64_t{kMostClasses};
    if (others > 0) {
      std::ranges::stable_sort(ids_, std::greater(), [&](int id) { return mistakes[id]; });
      ids_.resize(kMostClasses);
      std::ranges::sort(ids_);
    }
    for (const int id : ids_) names_.push_back(Shown(scores.names.at(id)));
    if (others > 0) names_.push_back(Counted(others, "other class", "other classes"));
    names_.emplace_back("background");
  }

  size_t size() const { return names_.size(); }
  const std::string& name(size_t place) const { return names_[place]; }
  bool IsClass(size_t place) const { return place < ids_.size(); }

  size_t PlaceOf(int id) const {
    return id == kBackground ? size() - 1 : std::ranges::find(ids_, id) - ids_.begin();
  }

  Html Head(size_t place) const {
    return IsClass(place) ? Name(name(place)) : Html("<em>{}</em>", name(place));
  }

 private:
  std::vector<int> ids_;
  std::vector<std::string> names_;
};

Html Row(const Heads& heads, size_t row, const std::vector<int64_t>& counts) {
  const auto total = static_cast<double>(std::accumulate(counts.begin(), counts.end(), int64_t{0}));
  Html cells;
  for (size_t column = 0; column < counts.size(); ++column) {
    if (counts[column] == 0) {
      cells += Html("<td></td>");
      continue;
    }
    const double share = static_cast<double>(counts[column]) / total;
    // The other classes' own cell holds both hits and mix-ups.
    const std::string_view kind = row != column ? "wrong" : heads.IsClass(row) ? "right" : "";
    cells += Html(R"(<td class="{}" style="--share:{:.0f}%" title="{} of the row">{}</td>)", kind,
                  10 + 50 * std::sqrt(share), Percent(share), Grouped(counts[column]));
  }
  return Html("<tr><th title=\"{}\">{}</th>{}</tr>\n", heads.name(row), heads.Head(row), cells);
}

Html Matrix(const Scores& scores) {
  const Heads heads(scores);
  std::vector counts(heads.size(), std::vector<int64_t>(heads.size()));
  for (const auto& [labelled, detected, count] : scores.review.confusion)
    counts[heads.PlaceOf(labelled)][heads.PlaceOf(detected)] += count;
  Html columns;
  Html rows;
  for (size_t i = 0; i < heads.size(); ++i) {
    columns += Html(R"(<th title="{}">{}</th>)", heads.name(i), heads.Head(i));
    rows += Row(heads, i, counts[i]);
  }
  return Html(R"(<div class="card {}"><div class="scroll"><table class="matrix"><thead><tr>)"
              "<td>detected →<br>labelled ↓</td>{}</tr></thead><tbody>{}</tbody></table></div></div>",
              heads.size() > kWholePageColumns  ? "wide dense"
              : heads.size() > kHalfPageColumns ? "wide roomy"
                                                : "roomy",
              columns, rows);
}

Html InWords(const Scores& scores, const Review::Cell& cell) {
  const auto name = [&](int id) { return Html("<b>{}</b>", Name(scores.names.at(id))); };
  if (cell.detected == kBackground) return Html("{} not found", name(cell.labelled));
  if (cell.labelled == kBackground) return Html("{} seen where none is labelled", name(cell.detected));
  return Html("{} taken for {}", name(cell.labelled), name(cell.detected));
}

Html Commonest(const Scores& scores) {
  std::vector<Review::Cell> cells = scores.review.confusion;
  std::erase_if(cells, [](const Review::Cell& cell) { return cell.labelled == cell.detected; });
  if (cells.empty()) return {};
  std::ranges::stable_sort(cells, std::greater(), &Review::Cell::count);
  cells.resize(std::min(cells.size(), kMostListed));
  Html rows;
  for (const Review::Cell& cell : cells)
    rows += Html("<tr><th>{}</th><td>{}</td></tr>", InWords(scores, cell), Grouped(cell.count));
  return Html(R"(<div class="card"><h3>The commonest mistakes</h3><table class="prose">{}</table></div>)",
              rows);
}

}  // namespace

Html ConfusionMatrix(const Scores& scores) {
  if (scores.review.confusion.empty()) return {};
  return Html(
      "<p>A row is what was labelled, and a column what the detector said, at a threshold of {:.2f}. The "
      "diagonal is right. The background's column holds the objects that were not found, and its row the "
      R"(boxes on nothing; a badly placed box is in both.</p><div class="columns">{}{}</div>)",
      ThresholdOf(scores.review.level), Matrix(scores), Commonest(scores));
}

}  // namespace boxwright::report
