#include "framework/output/html/report.h"

#include <cmath>
#include <set>

#include "framework/core/base/random.h"
#include "framework/output/html/axis.h"
#include "framework/output/html/chart.h"
#include "framework/output/html/logged_run.h"
#include "framework/output/loggers/metrics.h"
#include "tests/support/host/testing.h"

namespace keel {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::FieldsAre;
using testing::HasSubstr;
using testing::Not;

class ReportTest : public testing::Test {
 protected:
  fs::path MakeRun(const fs::path& name, std::string_view log, std::string_view config = "") {
    folder_.Write(name / "run.json", R"({"keel_run_format": 1})");
    folder_.Write(name / "config.toml", config);
    return folder_.Write(name / "metrics.jsonl", log).parent_path();
  }
  std::string PageOf(const std::vector<fs::path>& runs) {
    Must(WriteReport(runs, out_));
    return Must(ReadFile(out_));
  }

  TestFolder folder_;
  fs::path out_ = folder_ / "new/report.html";
};

TEST_F(ReportTest, OpensTheFirstFormatAndNeedsNothingOutside) {
  EXPECT_THAT(PageOf({"tests/data/run_format_1"}),
              AllOf(HasSubstr("<figcaption>grad_norm<"), HasSubstr("<th>optimizer.lr<"),
                    HasSubstr("<td>finished<"), Not(HasSubstr("Differences")),
                    Not(testing::ContainsRegex("src=|href|url\\(|<script|@import"))));
}

TEST_F(ReportTest, GivesTheLargestDifferenceOfEachKeyOutsidePerf) {
  const fs::path a = MakeRun("a", R"({"step": 1, "loss": 9, "lr": 1, "old": 1, "early": 1}
{"step": 2, "loss": 2, "lr": 1, "norm": 1, "perf/mfu": 1}
{"step": 3, "loss": 1, "lr": null, "norm": 1})");
  const fs::path b = MakeRun("b", R"({"step": 2, "loss": 2.25, "lr": 1, "norm": 90, "perf/mfu": 2}
{"step": 3, "loss": 0.5, "lr": null, "norm": null, "new": 1, "early": 1}
{"step": 4, "loss": 70})");
  const std::string page = PageOf({a, b});
  EXPECT_THAT(page, HasSubstr("<th>loss</th><td>-0.5 <small>at step 3<"));
  EXPECT_THAT(page, HasSubstr("<th>lr</th><td>equal<"));
  EXPECT_THAT(page, HasSubstr("<th>norm</th><td>not finite <small>at step 3<"));
  EXPECT_THAT(page, HasSubstr(R"(<th>old</th><td class="absent">not logged<)"));
  EXPECT_THAT(page, HasSubstr(R"(<th>new</th><td class="absent">not in the first run<)"));
  EXPECT_THAT(page, HasSubstr(R"(<th>early</th><td class="absent">no step in common<)"));
  EXPECT_THAT(page, AllOf(HasSubstr("<figcaption>perf/mfu<"), HasSubstr(R"(class="crosses")")));
  EXPECT_THAT(page.substr(page.find("Differences")),
              AllOf(HasSubstr("Difference in loss<"), Not(HasSubstr("Difference in lr<")),
                    Not(HasSubstr("perf/"))));
}

TEST_F(ReportTest, NamesTheFirstStepAtWhichTheWeightsDiffer) {
  const auto log = [](int second, int third) {
    return absl::StrCat(R"({"step": 1, "weights_digest": 281474976710655})", "\n",
                        R"({"step": 2, "weights_digest": 28147497671065)", second, "}\n",
                        R"({"step": 3, "weights_digest": )", third, "}\n");
  };
  const std::string page = PageOf({MakeRun("a", log(1, 5)), MakeRun("b", log(1, 5)),
                                   MakeRun("c", log(2, 900)), MakeRun("d", R"({"step": 1})")});
  EXPECT_THAT(page, HasSubstr("<th>weights_digest</th><td>the same up to step 3</td><td>first "
                              R"(differs at step 2</td><td class="absent">not logged by both<)"));
  EXPECT_THAT(page, Not(HasSubstr("weights_digest</figcaption>")));
}

TEST_F(ReportTest, MarksTheKeysOfTheConfigsThatDiffer) {
  const std::string page = PageOf({MakeRun("a", "", "[x]\nsame = 1\nlr = 0.5\nonly = true"),
                                   MakeRun("b", "", "[x]\nlr = 0.25\nsame = 1")});
  EXPECT_THAT(page, HasSubstr(R"(<tr class="differs"><th>x.lr</th><td>0.5</td><td>0.25<)"));
  EXPECT_THAT(page, HasSubstr(R"(<tr class="differs"><th>x.only</th><td>true<)"));
  EXPECT_THAT(page, HasSubstr("<tr><th>x.same</th><td>1</td><td>1<"));
}

TEST_F(ReportTest, RanksTheRunsOfAFolderByTheirBestEvaluationWithTheirOwnOptionsAndColours) {
  for (int run = 0; run < 12; ++run) {
    MakeRun(absl::StrCat("sweep/deeper/r", run),
            absl::StrCat(R"({"step": 0, "eval/loss": 0})", "\n", R"({"step": 1, "eval/loss": )",
                         1 + (run + 5) % 12, "}\n", R"({"step": 2, "eval/loss": 99})"),
            absl::StrCat("[run]\ndir = ", run, "\n[x]\nsame = 1\nlr = ", run));
  }
  const std::string page = PageOf({folder_ / "sweep", folder_ / "sweep/deeper/r3"});
  const std::string overview = page.substr(0, page.find("<nav"));
  EXPECT_THAT(overview, testing::ContainsRegex(">1</span>[^\n]*>r7</th><td>1 <small>at step 1<"
                                               "[^\n]*option.>7<[^\n]*\n[^\n]*>r8<"));
  EXPECT_THAT(overview, AllOf(HasSubstr("Best eval/loss"), HasSubstr(">12</span>"),
                              Not(HasSubstr(">13</span>")), Not(HasSubstr("x.same")),
                              Not(HasSubstr("run.dir"))));
  std::set<std::string> colours;
  for (size_t run = 0; run < 100; ++run) {
    const std::string swatch = SwatchSvg(run);
    colours.insert(swatch.substr(0, swatch.find("stroke-dasharray")));
  }
  EXPECT_EQ(colours.size(), 100);

  const std::string best_is_high = "[trainer]\nbest_metric = 'eval/x'\nbest_is = 'highest'";
  const std::string two = PageOf({MakeRun("low", R"({"step": 1, "eval/x": 1})", best_is_high),
                                  MakeRun("high", R"({"step": 1, "eval/x": 2})")});
  EXPECT_LT(two.find(">high</th>"), two.find(">low</th>"));
}

TEST_F(ReportTest, LeavesOutConstantAndDuplicateChartsAndDrawsEachViewOfTheOthers) {
  std::string log;
  for (int step = 1; step <= 50; ++step) {
    absl::StrAppend(&log, R"({"step": )", step, R"(, "loss": )", step % 7, R"(, "nll": )", step % 7,
                    R"(, "lr": 0.5, "margin": )", step - 9, "}\n");
  }
  const std::string page = PageOf({MakeRun("a", log)});
  EXPECT_THAT(page, AllOf(HasSubstr("nll equals loss; lr is always 0.5."),
                          Not(HasSubstr("<figcaption>nll")), Not(HasSubstr("<figcaption>lr"))));
  const size_t margin = page.find("<figcaption>margin");
  EXPECT_THAT(page.substr(0, margin),
              AllOf(HasSubstr(R"("raw linear")"), HasSubstr(R"("smooth log")")));
  EXPECT_THAT(page.substr(margin),
              AllOf(HasSubstr("has no log scale"), Not(HasSubstr("smooth log"))));
}

TEST_F(ReportTest, UsersTextStaysText) {
  const std::string config = R"("<u>key" = "<u>&amp;")";
  const std::string page = PageOf({MakeRun("<u>a\xff", R"({"step": 1, "<u>m": 1})", config),
                                   MakeRun("<u>b", R"({"step": 1, "<u>m": 2})")});
  EXPECT_THAT(page, AllOf(Not(HasSubstr("<u>")), HasSubstr("&lt;u&gt;a\\xff"),
                          HasSubstr("&lt;u&gt;m"), HasSubstr("&quot;&lt;u&gt;&amp;amp;&quot;")));
}

TEST_F(ReportTest, RefusesWhatIsNoRun) {
  EXPECT_THAT(WriteReport({}, out_), IsRefused("at least one"));
  EXPECT_THAT(WriteReport({folder_ / "none"}, out_), IsRefused("there is no folder", "none"));
  EXPECT_THAT(WriteReport({folder_.path()}, out_), IsRefused("is not a run folder"));
  const fs::path run = MakeRun("a", "");
  folder_.Write("a/run.json", R"({"keel_run_format": 2})");
  EXPECT_THAT(WriteReport({run}, out_), IsRefused("keel_run_format 2"));
  EXPECT_FALSE(Exists(out_));
}

TEST_F(ReportTest, RefusesABrokenLineByNumber) {
  for (const char* line :
       {R"({"step": 2, "lo)", R"({"step": 2, "x": "1"})", R"({"x": 1})", "2", R"({"step": 1})",
        R"({"step": 2.5})", R"({"step": 2, "x": {"y": 1}})", R"({"step": 2, "x": 1, "x": 2})"}) {
    const fs::path run = MakeRun("a", absl::StrCat("{\"step\": 1}\r\n\n", line, "\n"));
    EXPECT_THAT(WriteReport({run}, out_), IsRefused("metrics.jsonl:3: ")) << line;
  }
}

TEST_F(ReportTest, ReplacesOnlyAPage) {
  const fs::path run = MakeRun("a", R"({"step": 1})");
  EXPECT_EQ(PageOf({run}), PageOf({run}));
  EXPECT_THAT(WriteReport({run}, run / "metrics.jsonl"), IsRefused("is not an HTML file"));
  EXPECT_THAT(WriteReport({run}, run), IsRefused("is not an HTML file"));
}

TEST_F(ReportTest, AnyLogCutAnywhereGivesItsWholeLines) {
  const std::vector<double> odd = {NAN, 0, 1.7e308, -1.7e308, 5e-324, 1, 1 + 0x1p-52};
  for (uint64_t seed = 0; seed < 60; ++seed) {
    const RandomStream random(seed, "log");
    std::string log;
    std::vector<double> values;
    for (int step = 1; step <= 5; ++step) {
      values.push_back(seed % 2 == 0 ? odd[random.Bits(step) % odd.size()] : random.Uniform(step));
      Metrics metrics;
      metrics.Set("step", step);
      metrics.Set("x", values.back());
      log += metrics.ToJson() + "\n";
    }
    log.resize(1 + random.Bits(0) % log.size());
    const fs::path folder = MakeRun("a", log);
    LoggedRun run = Must(LoggedRun::Read(folder));
    EXPECT_EQ(run.cut_short, log.back() != '}' && log.back() != '\n') << log;
    ASSERT_EQ(run.curves["x"].size(), std::ranges::count(log, '}')) << log;
    for (size_t i = 0; i < run.curves["x"].size(); ++i) {
      EXPECT_THAT(run.curves["x"][i], FieldsAre(i + 1, testing::NanSensitiveDoubleEq(values[i])));
    }
    EXPECT_THAT(PageOf({folder}), Not(testing::ContainsRegex("[ML\" -](nan|inf)"))) << log;
  }
}

TEST(ShortNamesTest, TellApartFoldersOfOneName) {
  EXPECT_THAT(ShortNames({"/x/a/sft", "/x/b/sft/", "/y/b/sft", "/x/dpo/.", "/x/dpo", "/sft"}),
              ElementsAre("a/sft", "x/b/sft", "y/b/sft", "dpo", "dpo", "sft"));
}

TEST(CurveTest, AMillionStepsAreThinnedButKeepTheirSpikes) {
  Curve curve;
  curve.reserve(1'000'000);
  for (int step = 1; step <= 1'000'000; ++step) curve.push_back({1.0 * step, 1.0 / step});
  curve[123'456].value = 9;
  curve[123'457].value = -9;
  curve[123'458].value = NAN;
  const Curve thinned = Downsampled(curve, 400);
  EXPECT_LE(thinned.size(), 803);
  EXPECT_TRUE(std::ranges::is_sorted(thinned, {}, &Point::step));
  EXPECT_THAT(thinned, AllOf(Contains(FieldsAre(123'457, 9)), Contains(FieldsAre(123'458, -9)),
                             Contains(FieldsAre(123'459, testing::IsNan())),
                             Contains(FieldsAre(1, 1)), Contains(FieldsAre(1e6, 1e-6))));
}

// With 40 points the decay is a half, so the second point is (0.5 x 0 + 3) / 1.5.
TEST(CurveTest, SmoothingIsAnUnbiasedMovingAverageThatSkipsGaps) {
  Curve curve(40, {1, 3});
  curve[0].value = 0;
  curve[2].value = NAN;
  const Curve smoothed = Smoothed(curve);
  EXPECT_DOUBLE_EQ(smoothed[1].value, 2);
  EXPECT_TRUE(std::isnan(smoothed[2].value));
  EXPECT_DOUBLE_EQ(smoothed[3].value, (0.5 * 3 + 3) / 1.75);
}

std::vector<std::string> Labels(const Axis& axis) {
  std::vector<std::string> labels;
  for (const Axis::Tick& tick : axis.Ticks()) labels.push_back(tick.label);
  return labels;
}

TEST(AxisTest, TicksAreRoundAndDistinct) {
  EXPECT_THAT(Labels(Axis::ForSteps(1, 1)), ElementsAre("0", "1", "2"));
  EXPECT_THAT(Labels(Axis::ForSteps(1, 50'000)),
              ElementsAre("0", "10k", "20k", "30k", "40k", "50k"));
  EXPECT_THAT(Labels(Axis::ForValues(-0.3, 0.5)), ElementsAre("-0.2", "0", "0.2", "0.4"));
  EXPECT_THAT(Labels(Axis::ForValues(0, 1.5e-7)), ElementsAre("0", "5e-8", "1.0e-7", "1.5e-7"));
  EXPECT_THAT(Labels(Axis::ForValues(2.00001, 2.00005)),
              ElementsAre("2.00001", "2.00002", "2.00003", "2.00004", "2.00005"));
  EXPECT_THAT(Labels(Axis::ForLogValues(0.01, 100)), ElementsAre("0.01", "0.1", "1", "10", "100"));
  EXPECT_THAT(Labels(Axis::ForLogValues(0.4, 6)), ElementsAre("0.5", "1", "2", "5"));
  EXPECT_DOUBLE_EQ(Axis::ForLogValues(1, 100).PlaceOf(10), 0.5);
  EXPECT_DOUBLE_EQ(Axis::ForSteps(100, 200).PlaceOf(125), 0.25);
}

}  // namespace
}  // namespace keel
