#include "framework/output/html/chart.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <string_view>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include "framework/output/html/axis.h"

namespace keel {
namespace {

constexpr double kWidth = 360;
constexpr double kHeight = 200;
constexpr double kTop = 12;
constexpr double kBottom = kHeight - 22;
constexpr double kRight = kWidth - 16;
constexpr double kLetterWidth = 6.2;
constexpr size_t kMostDots = 30;

// Okabe and Ito's colours, which colour-blind readers can tell apart. Dash patterns differ too, so
// that two identical curves both show.
constexpr std::array<std::string_view, 7> kColours = {"#0072b2", "#e69f00", "#009e73", "#cc79a7",
                                                      "#56b4e9", "#d55e00", "#000000"};
constexpr std::array<std::string_view, 4> kDashes = {"none", "7 4", "2 4", "9 4 1 4"};

// Further runs step round the colour wheel by the golden angle, which never returns to a hue.
std::string ColourOf(size_t run) {
  if (run < kColours.size()) return std::string(kColours[run]);
  constexpr std::array kLightness = {38, 62, 26};
  const size_t extra = run - kColours.size();
  return absl::StrFormat("hsl(%.1f,75%%,%d%%)",
                         std::fmod(275 + 137.508 * static_cast<double>(extra), 360),
                         kLightness[extra % kLightness.size()]);
}

std::string Path(std::string_view kind, size_t run, std::string_view moves, bool dashed = false) {
  if (moves.empty()) return "";
  return absl::StrFormat(R"(<path class="%s" stroke="%s" stroke-dasharray="%s" d="%s"/>)", kind,
                         ColourOf(run), dashed ? kDashes[run % kDashes.size()] : "none", moves);
}

struct Frame {
  Axis steps;
  Axis values;
  double left = 40;

  double X(double place) const { return std::lerp(left, kRight, place); }
  static double Y(double place) { return std::lerp(kBottom, kTop, place); }
};

Frame FrameAround(const std::vector<Curve>& curves, bool is_log) {
  Point least = {HUGE_VAL, HUGE_VAL};
  Point most = {-HUGE_VAL, -HUGE_VAL};
  for (const Curve& curve : curves) {
    for (const auto& [step, value] : curve) {
      least.step = std::min(least.step, step);
      most.step = std::max(most.step, step);
      if (!std::isfinite(value) || (is_log && value == 0)) continue;
      least.value = std::min(least.value, value);
      most.value = std::max(most.value, value);
    }
  }
  if (least.value > most.value) least.value = most.value = 0;
  Frame frame = {Axis::ForSteps(least.step, most.step),
                 (is_log ? Axis::ForLogValues : Axis::ForValues)(least.value, most.value)};
  for (const Axis::Tick& tick : frame.values.Ticks()) {
    frame.left = std::max(frame.left, 8 + kLetterWidth * static_cast<double>(tick.label.size()));
  }
  return frame;
}

std::string Axes(const Frame& frame) {
  std::string grid;
  std::string axis = absl::StrFormat("M%.1f %gH%g", frame.left, kBottom, kRight);
  std::string labels = absl::StrFormat(R"(<text x="0" y="%g">step</text>)", kHeight - 5);
  for (const auto& [place, label] : frame.values.Ticks()) {
    absl::StrAppendFormat(&grid, "M%.1f %.1fH%g", frame.left, Frame::Y(place), kRight);
    absl::StrAppendFormat(&labels, R"(<text x="%.1f" y="%.1f" text-anchor="end">%s</text>)",
                          frame.left - 6, Frame::Y(place) + 3.5, label);
  }
  for (const auto& [place, label] : frame.steps.Ticks()) {
    absl::StrAppendFormat(&axis, "M%.1f %gv4", frame.X(place), kBottom);
    absl::StrAppendFormat(&labels, R"(<text x="%.1f" y="%g" text-anchor="middle">%s</text>)",
                          frame.X(place), kHeight - 5, label);
  }
  return absl::StrFormat(R"(<path class="grid" d="%s"/><path class="axis" d="%s"/>%s)", grid, axis,
                         labels);
}

std::string Trace(const Frame& frame, const Curve& curve, size_t run) {
  const auto finite = [&](size_t i) { return i < curve.size() && std::isfinite(curve[i].value); };
  std::string line;
  std::string dots;
  std::string crosses;
  for (size_t i = 0; i < curve.size(); ++i) {
    const double x = frame.X(frame.steps.PlaceOf(curve[i].step));
    if (!finite(i)) {
      absl::StrAppendFormat(&crosses, "M%.1f 2l6 6m0 -6l-6 6", x - 3);
      continue;
    }
    const double y = Frame::Y(frame.values.PlaceOf(curve[i].value));
    const bool joined = i > 0 && finite(i - 1);
    absl::StrAppendFormat(&line, "%c%.1f %.1f", joined ? 'L' : 'M', x, y);
    if (curve.size() <= kMostDots || (!joined && !finite(i + 1))) {
      absl::StrAppendFormat(&dots, "M%.1f %.1fh0", x, y);
    }
  }
  // A gap between dashes could hide a spike, so a dense curve is solid.
  const bool dense = curve.size() > kChartSpans / 4;
  return Path(dense ? "dense" : "line", run, line, !dense) + Path("dots", run, dots) +
         Path("crosses", run, crosses);
}

}  // namespace

bool SuitsLogScale(const std::vector<Curve>& curves) {
  bool has_positive = false;
  for (const Curve& curve : curves) {
    for (const auto& [step, value] : curve) {
      if (value < 0) return false;
      has_positive = has_positive || (value > 0 && std::isfinite(value));
    }
  }
  return has_positive;
}

std::string ChartSvg(const std::vector<Curve>& curves, std::string_view classes, bool is_log) {
  const Frame frame = FrameAround(curves, is_log);
  std::string svg = absl::StrFormat(R"(<svg class="%s" viewBox="0 0 %g %g">%s)", classes, kWidth,
                                    kHeight, Axes(frame));
  for (size_t run = 0; run < curves.size(); ++run) svg += Trace(frame, curves[run], run);
  return svg + "</svg>";
}

std::string SwatchSvg(size_t run) {
  return absl::StrCat(R"(<svg class="swatch" viewBox="0 0 24 8">)",
                      Path("line", run, "M2 4H22", /*dashed=*/true), "</svg>");
}

}  // namespace keel
