#include "report/page.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <numeric>
#include <random>

#include "report/folder.h"
#include "report/html.h"
#include "storage/files.h"
#include "storage/writers.h"
#include "support/files.h"

namespace boxwright::report {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

// Each class is found, missed, and taken for two others.
Scores ScoresOf(int classes) {
  std::vector<int> ids(classes);
  std::iota(ids.begin(), ids.end(), 1);
  Scores scores = {
      .step = 10, .photos = 4 * classes, .metrics = {{"DetectionBoxes_Precision/mAP", std::nullopt}}};
  Reviewer reviewer(ids);
  const Box box = {0.1F, 0.1F, 0.5F, 0.5F};
  for (const int id : ids) {
    for (const int said : {id, 0, id % classes + 1, id * 7 % classes + 1})
      reviewer.AddImage(0, "data/test.record, record 1 (a (1).jpg)", {{box, id}}, {{box, said, 0.9F}});
    scores.per_class.push_back({id, 4, 0.25, 0.5, 0.25});
    scores.names[id] = fmt::format("kind {}", id);
  }
  scores.review = std::move(reviewer).Finish();
  scores.pictures.assign(scores.review.worst.size(), {{30, 40}, "AAAA"});
  return scores;
}

TEST(Html, EscapesTextButNotHtml) {
  EXPECT_EQ(Html("<b>{}{}{:.1f}</b>", "<&\"'>{}", Html("<br>"), 1.0).markup(),
            "<b>&#60;&#38;&#34;&#39;&#62;{}<br>1.0</b>");
  EXPECT_EQ(Escaped("é猫 \x01\n\xFF\xE2\x80"), R"(é猫 \x01\x0a\xff\xe2\x80)");
  EXPECT_EQ(Escaped(std::string{'\xE2', '\x80', '\xAE'} + "gpj…"), "\\u202egpj…");
}

TEST(Html, NoBytesBecomeMarkup) {
  constexpr std::string_view kBytes = "<>\"'&a\n\x7F\xE2\x80\x81\xAE\xA6\xC3\xF0\xFF";
  for (unsigned seed = 0; seed < 2000; ++seed) {
    std::mt19937 random(seed);
    std::string text(random() % 8, ' ');
    std::ranges::generate(text, [&] { return kBytes[random() % kBytes.size()]; });
    std::string escaped = Escaped(text);
    EXPECT_EQ(escaped.find_first_of("<>\"'\n\x7F\xFF"), std::string::npos);
    // Nothing is left to escape but the escapes.
    std::erase(escaped, '&');
    EXPECT_EQ(Escaped(escaped), escaped);
  }
}

TEST(Html, APercentageIsRoundedToAllOrNothingOnlyIfItIsSo) {
  EXPECT_EQ(Percent(0.999), "99%");
  EXPECT_EQ(Percent(1), "100%");
  EXPECT_EQ(Percent(0.001), "<1%");
  EXPECT_EQ(Percent(0), "0%");
}

TEST(Page, ShowsAllOfNinetyClassesAndStaysSmallWithThousands) {
  const std::string ninety = Page({.scores = ScoresOf(90)});
  EXPECT_THAT(ninety, HasSubstr("<bdi>kind 90</bdi></th><th title=\"background\">"));
  EXPECT_THAT(ninety, Not(HasSubstr("other classes")));
  const std::string thousands = Page({.scores = ScoresOf(3000)});
  EXPECT_THAT(thousands, HasSubstr("2900 other classes"));
  EXPECT_THAT(thousands, HasSubstr("leaves out 2800 classes"));
  EXPECT_LT(thousands.size(), 400'000);
}

TEST(Page, NamesThePhotoAndQuotesTheFolderForAShell) {
  const std::string page = Page({.model_dir = "/home/Ann's runs", .scores = ScoresOf(3)});
  EXPECT_THAT(page, HasSubstr("<h3><bdi>a (1).jpg</bdi></h3><p><bdi>test.record, record 1</bdi>"));
  EXPECT_THAT(page, HasSubstr(Escaped(R"(--model_dir '/home/Ann'\''s runs')")));
}

TEST(Page, DrawsFlatAndExtremeCurvesWithinTheirAxes) {
  for (const std::vector<Point>& points : std::vector<std::vector<Point>>{
           {{0, 0}}, {{1, 5}}, {{1, 1e-44}, {9e18, 3e38}}, {{1, -2}, {2, 3}}, {{1, 1e-44}}}) {
    const std::string page = Page({.history = {.training = {{"Loss/total_loss", points}}}});
    EXPECT_THAT(page, HasSubstr("<polyline"));
    EXPECT_THAT(page, Not(::testing::ContainsRegex("[\", >]-?(nan|inf)")));
    EXPECT_LT(page.size(), 20'000);
  }
}

TEST(Folder, WhatIsKeptGivesTheSamePage) {
  const testing::TemporaryFolder folder;
  const Report report = {.scores = ScoresOf(5),
                         .costs = Costs{9, 10, 2, {1, 2, 3, 4, 5}, {{"Weights", 7}}, 8, 9, 10}};
  Keep(*report.scores, folder.path());
  Keep(*report.costs, folder.path());
  EXPECT_EQ(Page({.scores = KeptScores(folder.path()), .costs = KeptCosts(folder.path())}), Page(report));
  for (const std::string& name : ListFolder(folder.path())) WriteFile(folder / name, R"({"step": "cut sh)");
  EXPECT_FALSE(KeptScores(folder.path()) || KeptCosts(folder.path()));
}

}  // namespace
}  // namespace boxwright::report
