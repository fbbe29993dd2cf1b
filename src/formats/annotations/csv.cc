#include "formats/annotations/csv.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "base/text.h"
#include "formats/annotations/csv_header.h"
#include "formats/annotations/csv_rows.h"
#include "formats/annotations/plain_text.h"

namespace boxwright {
namespace {

using Column = CsvHeader::Column;

class CsvReader {
 public:
  CsvReader(std::string_view text, const std::string& path)
      : builder_(path), file_(builder_.file()), text_(text), header_(TakeCsvHeader(text_)) {
    RequireColumns(header_, path);
  }

  AnnotationFile Read() {
    for (line_ = header_.line + 1; !text_.empty();) {
      const std::string_view before = text_;
      if (!TakeCsvRow(text_, header_.separator, cells_)) {
        if (cells_.size() == kMaxColumns) ThrowOverLimit(file_.Place(line_), "columns", kMaxColumns);
        throw Error("annotation-syntax", file_.Place(line_), "a quote is opened and never closed",
                    "Close it. Within quotes, write a quote twice.");
      }
      ReadRow();
      line_ += CountLineEnds(before.substr(0, before.size() - text_.size()));
    }
    // "1,234" is a decimal where other numbers show that commas are; "1.234" is then the doubtful one.
    file_.faults.Add(has_decimal_commas_ ? doubtful_points_ : doubtful_commas_);
    file_.is_relative = relative_votes_ > 0;
    return builder_.Finish();
  }

 private:
  std::string_view Cell(Column column) const {
    return column && *column < cells_.size() ? std::string_view(cells_[*column]) : "";
  }

  std::optional<double> Number(Column column) {
    const std::string_view text = Cell(column);
    const std::optional<double> number = ParseNumber(text);
    if (!number) return std::nullopt;
    const bool has_comma = text.contains(',');
    if (MayGroupThousands(text, has_comma ? ',' : '.')) {
      if (has_comma || header_.separator != ',') {
        (has_comma ? doubtful_commas_ : doubtful_points_)
            .Add({Severity::kError, "number-ambiguous", file_.Place(line_),
                  fmt::format("{} is {}, which may be a decimal or a number over a thousand",
                              Shown(header_.names[*column]), text),
                  "Write numbers without separators for thousands, and with one kind of decimal mark."});
      }
    } else {
      has_decimal_commas_ |= has_comma;
    }
    return number;
  }

  bool Flag(Column column) {
    const std::optional<bool> flag = ParseFlag(Cell(column));
    if (!flag) {
      builder_.Fault("annotation-value", line_,
                     fmt::format("{} is \"{}\"", Shown(header_.names[*column]), Shown(Cell(column))),
                     "Write 0 or 1.");
    }
    return flag.value_or(false);
  }

  // A comment, or the header of another table that was joined to this one.
  bool IsNoData() const {
    return cells_.empty() || (cells_.size() == 1 && cells_[0].starts_with('#')) ||
           (!ParseNumber(Cell(header_.box[0])) &&
            std::ranges::equal(cells_, header_.names, {}, Folded, Folded));
  }

  void ReadRow() {
    if (IsNoData()) return;
    if (cells_.size() > header_.names.size()) {
      return builder_.Fault(
          "annotation-value", line_,
          fmt::format("the row has {} cells, and the header {}", cells_.size(), header_.names.size()),
          "Name every column, and put quotes around a value that holds the separator, such as a decimal "
          "comma.");
    }
    if (Cell(header_.photo).empty()) {
      return builder_.Fault("annotation-value", line_, "the row names no photo",
                            "Fill in the photo's name in every row.");
    }
    MarkedPhoto& photo = PhotoOfRow();
    const auto is_empty = [&](Column column) { return Cell(column).empty(); };
    if (is_empty(header_.label) && std::ranges::all_of(header_.box, is_empty)) return;
    const std::optional<int32_t> label = builder_.LabelOfName(Cell(header_.label), line_);
    const std::optional<Box> box = ReadBox();
    if (!label || !box) return;
    // A box within a pixel or so of the corner is no box in pixels. Most rows decide, so one slip cannot.
    if (*box != Box{}) relative_votes_ += std::max(box->xmax, box->ymax) <= 1.5F ? 1 : -1;
    builder_.Add(photo,
                 {*box, *label, line_, static_cast<float>(ParseClearNumber(Cell(header_.area)).value_or(0)),
                  Flag(header_.is_crowd), Flag(header_.is_difficult), Flag(header_.is_group_of)});
  }

  MarkedPhoto& PhotoOfRow() {
    const auto [entry, is_new] = photos_.try_emplace(std::string(Cell(header_.photo)), file_.photos.size());
    if (is_new) file_.photos.push_back({.name = entry->first, .line = line_});
    MarkedPhoto& photo = file_.photos[entry->second];
    const auto side = [&](Column column) {
      return Cell(column).empty() ? std::nullopt : std::optional(Number(column).value_or(0));
    };
    const std::optional<Size> size = StatedSize(side(header_.photo_height), side(header_.photo_width));
    if (!photo.size || (size && Pixels(*photo.size) == 0)) photo.size = size;
    if (size && Pixels(*size) > 0 && size != photo.size) {
      builder_.Fault(
          "annotation-value", line_,
          fmt::format("{} is {}x{} here, and {}x{} in an earlier row", Shown(photo.name), size->width,
                      size->height, photo.size->width, photo.size->height),
          "Give the photo's size in each row. If these are the box's, call them box_width and box_height.");
    }
    return photo;
  }

  std::optional<Box> ReadBox() {
    std::array<double, 4> n{};
    bool is_whole = true;
    for (size_t i = 0; i < n.size(); ++i) {
      const std::optional<double> number = Number(header_.box[i]);
      if (!number) builder_.NotANumber(line_, Shown(header_.names[*header_.box[i]]), Cell(header_.box[i]));
      is_whole &= number.has_value();
      n[i] = number.value_or(0);
    }
    if (!is_whole) return std::nullopt;
    if (header_.form == CsvHeader::Form::kCorners) return BoxOfCorners(n[0], n[1], n[2], n[3]);
    if (header_.form == CsvHeader::Form::kCentreAndSize) return BoxOfCentre(n[0], n[1], n[2], n[3]);
    return BoxOfCorners(n[0], n[1], n[0] + n[2], n[1] + n[3]);
  }

  AnnotationBuilder builder_;
  AnnotationFile& file_;
  std::string_view text_;
  CsvHeader header_;
  int32_t line_ = 0;
  std::vector<std::string> cells_;
  std::unordered_map<std::string, size_t> photos_;  // By name.
  int64_t relative_votes_ = 0;
  bool has_decimal_commas_ = false;
  Tally doubtful_commas_, doubtful_points_;
};

}  // namespace

AnnotationFile ParseCsv(std::string_view bytes, const std::string& path) {
  return CsvReader(Utf8Text(bytes, path), path).Read();
}

bool LooksLikeCsv(std::string_view start) {
  start = WithoutByteOrderMark(start);
  return TakeCsvHeader(start).HasBox();
}

}  // namespace boxwright
