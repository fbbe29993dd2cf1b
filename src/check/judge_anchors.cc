#include "check/judge_anchors.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "base/text.h"

namespace boxwright::check {
namespace {

using enum Severity;

// Below this overlap, a box that is matched by force is too unlike its anchor to be learnt well.
constexpr float kLeastOverlap = 0.25F;
constexpr float kLeastPixels = 1;
constexpr int64_t kFewestToJudgeClass = 10;

// A box's height and width in the network's pixels, laid at the origin.
struct Shape {
  const Survey::SampledBox* source = nullptr;
  Box box;
  float overlap = 0;  // With the likest anchor, where the two lie best.
};

Box AtOrigin(float height, float width) { return {0, 0, height, width}; }
float Side(const Box& box) { return std::sqrt(box.area()); }

// Faster R-CNN trains no anchor that crosses the image's edge, unless it clips them.
std::vector<Box> AnchorShapes(const ModelSettings& model, Size image) {
  if (std::holds_alternative<CenterNetSettings>(model.detector)) return {};
  const auto* two_stage = std::get_if<FasterRcnnSettings>(&model.detector);
  const AnchorSettings settings =
      two_stage != nullptr ? two_stage->proposals.anchors : std::get<SsdSettings>(model.detector).anchors;
  const std::vector<Size> one_cell_each(AnchorsPerCell(settings).size(), Size{1, 1});
  const Box whole = ToPixels({0, 0, 1, 1}, image);
  std::vector<Box> shapes;
  for (const Box& anchor : GenerateAnchors(settings, one_cell_each, image)) {
    const Box shape = AtOrigin(anchor.height(), anchor.width());
    if (two_stage == nullptr) {
      shapes.push_back(ToPixels(shape, image));
    } else if (two_stage->proposals.clip_anchors_in_training || Clip(shape, whole) == shape) {
      shapes.push_back(Clip(shape, whole));
    }
  }
  return shapes;
}

float LeastOverlap(const ModelSettings& model) {
  const auto* ssd = std::get_if<SsdSettings>(&model.detector);
  return ssd == nullptr || ssd->matcher.force_match_for_each_row ? kLeastOverlap
                                                                 : ssd->matcher.matched_threshold;
}

class AnchorJudge {
 public:
  AnchorJudge(DataSet& train, const Job& job)
      : train_(train), job_(job), least_overlap_(LeastOverlap(job.model)) {
    for (const Survey::SampledBox& box : train.survey().sample) {
      Shape& shape = shapes_.emplace_back(
          Shape{&box, ToPixels(AtOrigin(box.height, box.width), job.model.resizer.Resized(box.photo))});
      for (const Box& anchor : AnchorsFor(box.photo))
        shape.overlap = std::max(shape.overlap, IntersectionOverUnion(shape.box, anchor));
    }
  }

  Findings Judge() && {
    JudgeVanishing();
    if (!std::holds_alternative<CenterNetSettings>(job_.model.detector)) JudgeUnmatched();
    return std::move(findings_);
  }

 private:
  const std::vector<Box>& AnchorsFor(Size photo) {
    const Resizer& resizer = job_.model.resizer;
    const Size image = resizer.FixedSize().value_or(resizer.Resized(photo));
    const auto [entry, is_new] = anchors_.try_emplace({image.height, image.width});
    if (is_new) entry->second = AnchorShapes(job_.model, image);
    return entry->second;
  }

  std::vector<Shape> Those(const auto& holds) const {
    std::vector<Shape> some;
    std::ranges::copy_if(shapes_, std::back_inserter(some), holds);
    return some;
  }

  double ShareOf(const std::vector<Shape>& some) const {
    return static_cast<double>(some.size()) / static_cast<double>(shapes_.size());
  }

  std::string HowMany(const std::vector<Shape>& some) const {
    const int64_t all = train_.survey().boxes();
    if (std::ssize(shapes_) == all)
      return fmt::format("{} of the {}", some.size(), Counted(all, "box", "boxes"));
    return fmt::format("about {:.2g}% of the {} boxes", 100 * ShareOf(some), all);
  }

  std::string Example(const Shape& shape) const {
    return fmt::format("\n    such as one of {:.3g} x {:.3g} pixels in {}", shape.box.height(),
                       shape.box.width(), train_.PlaceOf(shape.source->record));
  }

  void JudgeVanishing() {
    const std::vector<Shape> gone = Those(
        [](const Shape& shape) { return std::min(shape.box.height(), shape.box.width()) < kLeastPixels; });
    if (gone.empty()) return;
    findings_.push_back({ShareOf(gone) > 0.05 ? kWarning : kAdvice, "box-vanishes",
                         ModelPlace(job_, "image_resizer"),
                         fmt::format("resizing leaves {} less than a pixel high or wide{}", HowMany(gone),
                                     Example(gone.front())),
                         "Use a larger image size, or cut the photos into tiles."});
  }

  void JudgeUnmatched() {
    std::vector<Shape> unmatched = Those([&](const Shape& shape) { return shape.overlap < least_overlap_; });
    const std::string classes = LostClasses(unmatched);
    if (unmatched.empty() || (ShareOf(unmatched) < 0.1 && classes.empty())) return;
    std::ranges::stable_sort(unmatched, {}, [](const Shape& shape) { return shape.box.area(); });
    const Shape& typical = unmatched[unmatched.size() / 2];
    findings_.push_back(
        {ShareOf(unmatched) > 0.5 ? kWarning : kAdvice, "box-no-anchor",
         ModelPlace(job_, IsSsd() ? "anchor_generator" : "first_stage_anchor_generator"),
         fmt::format("after resizing, {} overlap no anchor by {:.2g}{}, so they will hardly be learnt{}",
                     HowMany(unmatched), least_overlap_, classes, Example(typical)),
         FixFor(typical)});
  }

  // A clause about the classes of which most boxes are unmatched.
  std::string LostClasses(const std::vector<Shape>& unmatched) const {
    constexpr int kNamed = 5;
    std::map<int, int64_t> all;
    std::map<int, int64_t> lost;
    for (const Shape& shape : shapes_) ++all[shape.source->class_id];
    for (const Shape& shape : unmatched) ++lost[shape.source->class_id];
    std::erase_if(lost, [&](const auto& entry) {
      return entry.second < kFewestToJudgeClass || 2 * entry.second <= all[entry.first];
    });
    std::string text;
    for (int named = 0; const auto& [id, count] : lost) {
      if (named++ < kNamed) text += (text.empty() ? " (most of " : ", ") + Shown(job_.labels.NameOf(id));
    }
    return text.empty() ? "" : text + (lost.size() > kNamed ? "...)" : ")");
  }

  bool IsSsd() const { return std::holds_alternative<SsdSettings>(job_.model.detector); }

  std::string ScaleSetting() const {
    if (!IsSsd())
      return std::get<FasterRcnnSettings>(job_.model.detector).pyramid ? "anchor_scale" : "scales";
    return std::holds_alternative<SsdAnchors>(std::get<SsdSettings>(job_.model.detector).anchors)
               ? "min_scale and max_scale"
               : "anchor_scale";
  }

  std::string FixFor(const Shape& typical) {
    const std::vector<Box>& anchors = AnchorsFor(typical.source->photo);
    if (anchors.empty()) return "No anchor fits inside the image. Lower scales, or use a larger image size.";
    const auto [smallest, largest] = std::ranges::minmax(anchors, {}, Side);
    const float side = Side(typical.box);
    if (side < Side(smallest)) {
      return fmt::format(
          "The smallest anchor is {:.3g} pixels a side. Use a larger image size, cut the photos into "
          "tiles, or lower {}.",
          Side(smallest), ScaleSetting());
    }
    if (side > Side(largest))
      return fmt::format("The largest anchor is {:.3g} pixels a side. Raise {}.", Side(largest),
                         ScaleSetting());
    return fmt::format("Add {:.2g} to aspect_ratios.", typical.box.width() / typical.box.height());
  }

  DataSet& train_;
  const Job& job_;
  float least_overlap_;
  std::map<std::pair<int, int>, std::vector<Box>> anchors_;  // By the image's size.
  std::vector<Shape> shapes_;
  Findings findings_;
};

}  // namespace

Findings JudgeAnchors(DataSet& train, const Job& job) { return AnchorJudge(train, job).Judge(); }

}  // namespace boxwright::check
