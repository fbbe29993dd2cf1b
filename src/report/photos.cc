#include <algorithm>
#include <array>
#include <functional>

#include "base/text.h"
#include "report/sections.h"

namespace boxwright::report {
namespace {

constexpr size_t kMostBoxes = 150;
constexpr size_t kMostLabels = 16;
constexpr size_t kMostNames = 4;

struct Wording {
  Verdict verdict;
  std::string_view style;
  std::string_view one;
  std::string_view many;
  std::string_view meaning;
};

// In the order of Verdict.
constexpr std::array<Wording, kVerdicts> kWordings = {{
    {Verdict::kRight, "right", "right", "right", "a box of the right class, in place"},
    {Verdict::kMissed, "missed", "missed", "missed", "a labelled object with no box"},
    {Verdict::kFalseAlarm, "alarm", "false alarm", "false alarms",
     "a box on nothing, or a second on one object"},
    {Verdict::kWrongClass, "mixed", "of the wrong class", "of the wrong class",
     "in place, but named wrongly"},
    {Verdict::kBadlyPlaced, "placed", "badly placed", "badly placed", "too far from the dashed label"},
}};

const Wording& WordingOf(const MarkedBox& mark) { return kWordings.at(static_cast<int>(mark.verdict)); }

Html Tallied(const Wording& wording, int64_t count) {
  return Html(R"(<i class="{}"></i><b>{} {}</b>)", wording.style, Grouped(count),
              count == 1 ? wording.one : wording.many);
}

Box InPhoto(const Box& box) { return Clip(box, {0, 0, 1, 1}); }

Html Rectangle(const Box& whole, std::string_view style, std::string_view stroke) {
  const Box box = InPhoto(whole);
  return Html(R"(<rect class="{} {}" x="{:.1f}%" y="{:.1f}%" width="{:.1f}%" height="{:.1f}%"/>)", style,
              stroke, 100 * box.xmin, 100 * box.ymin, 100 * box.width(), 100 * box.height());
}

Html Rectangles(const MarkedBox& mark) {
  const std::string_view style = WordingOf(mark).style;
  Html boxes;
  if (mark.verdict == Verdict::kMissed || mark.verdict == Verdict::kBadlyPlaced)
    boxes += Rectangle(mark.object.value().box, style, "dashed");
  if (mark.detection) boxes += Rectangle(mark.detection->box, style, "solid");
  return boxes;
}

Html Subject(const Scores& scores, const MarkedBox& mark) {
  const auto name = [&](const auto& boxed) { return Name(scores.names.at(boxed.value().class_id)); };
  if (mark.verdict == Verdict::kWrongClass)
    return Html("{} taken for {}", name(mark.object), name(mark.detection));
  return mark.detection ? name(mark.detection) : name(mark.object);
}

// Above the box, so that it hides no small object, unless the photo's edge is in the way.
Html Label(const Scores& scores, const MarkedBox& mark) {
  const Box box = InPhoto(mark.detection ? mark.detection->box : mark.object.value().box);
  const int class_id = mark.detection ? mark.detection->class_id : mark.object->class_id;
  const bool is_left = box.xmin < 0.7F;
  return Html(R"html(<span class="{}" style="{}:{:.1f}%;top:max(0px,{:.1f}% - 1.5em)">{}{}</span>)html",
              WordingOf(mark).style, is_left ? "left" : "right", 100 * (is_left ? box.xmin : 1 - box.xmax),
              100 * box.ymin, Name(scores.names.at(class_id)),
              mark.detection ? fmt::format(" {:.2f}", mark.detection->score) : "");
}

// "3 missed: cat ×2, dog".
Html Account(const Scores& scores, const std::vector<MarkedBox>& marks, const Wording& wording) {
  std::vector<std::pair<Html, int>> subjects;
  int64_t count = 0;
  for (const MarkedBox& mark : marks) {
    if (mark.verdict != wording.verdict) continue;
    ++count;
    const Html subject = Subject(scores, mark);
    auto known =
        std::ranges::find(subjects, subject.markup(), [](const auto& one) { return one.first.markup(); });
    if (known == subjects.end()) known = subjects.emplace(known, subject, 0);
    ++known->second;
  }
  if (count == 0) return {};
  std::ranges::stable_sort(subjects, std::greater(), &std::pair<Html, int>::second);
  Html list;
  for (size_t i = 0; i < std::min(subjects.size(), kMostNames); ++i) {
    const auto& [subject, times] = subjects[i];
    list += Html("{}{}{}", i == 0 ? ": " : ", ", subject, times > 1 ? fmt::format(" ×{}", times) : "");
  }
  return Html("<li>{}{}{}</li>", Tallied(wording, count), list,
              subjects.size() > kMostNames ? ", and others" : "");
}

// From "data/test.record, record 7 (cat.jpg)": the photo's name, and its record without the folder.
Html Title(std::string_view where) {
  const size_t record = where.find(", record ");
  const size_t folder_end = where.rfind('/', record) + 1;
  const size_t name = where.find(" (", record);
  if (name == std::string_view::npos) return Html("<h3>{}</h3>", Name(where.substr(folder_end)));
  return Html("<h3>{}</h3><p>{}</p>", Name(where.substr(name + 2, where.size() - name - 3)),
              Name(where.substr(folder_end, name - folder_end)));
}

Html Photo(const Scores& scores, const Review::Photo& photo, const Scores::Picture& picture) {
  std::vector<MarkedBox> marks = photo.marks;
  std::ranges::stable_partition(marks, [](const MarkedBox& mark) { return mark.verdict != Verdict::kRight; });
  Html boxes;
  Html labels;
  // The first mistake is drawn last, on top.
  for (size_t i = std::min(marks.size(), kMostBoxes); i-- > 0;) {
    boxes += Rectangles(marks[i]);
    if (i < kMostLabels && marks[i].verdict != Verdict::kRight) labels += Label(scores, marks[i]);
  }
  Html accounts;
  for (const Wording& wording : kWordings) {
    if (wording.verdict != Verdict::kRight) accounts += Account(scores, marks, wording);
  }
  if (marks.size() > kMostBoxes)
    accounts += Html("<li>Only {} of its {} boxes are drawn.</li>", kMostBoxes, marks.size());
  return Html(
      R"(<figure class="photo"><div class="frame"><div style="--shape:{:.4f}">)"
      R"(<img alt="A test photo with its boxes" src="data:image/jpeg;base64,{}"><svg>{}</svg>{}</div></div>)"
      "<figcaption>{}<ul>{}</ul></figcaption></figure>\n",
      static_cast<double>(picture.size.width) / picture.size.height, picture.jpeg_base64, boxes, labels,
      Title(photo.where), accounts);
}

}  // namespace

Html WorstPhotos(const Scores& scores) {
  const Review& review = scores.review;
  if (review.worst.empty())
    return Html("<p>There is no mistake in the test photos at a threshold of {:.2f}.</p>",
                ThresholdOf(review.level));
  Html totals;
  for (const Wording& wording : kWordings)
    totals += Html("<li>{}<p>{}</p></li>",
                   Tallied(wording, review.verdicts[static_cast<int>(wording.verdict)]), wording.meaning);
  Html photos;
  for (size_t i = 0; i < review.worst.size(); ++i)
    photos += Photo(scores, review.worst[i], scores.pictures.at(i));
  return Html(
      "<p>First the totals of all test photos at a threshold of {:.2f}, then the photos with the most "
      "mistakes. Solid boxes are the detector's, and dashed ones are labels. Check the labels too: a false "
      "alarm is often an object that nobody labelled.</p>"
      R"(<ul class="card verdicts">{}</ul><div class="columns">{}</div>)",
      ThresholdOf(review.level), totals, photos);
}

}  // namespace boxwright::report
