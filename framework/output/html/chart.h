// Draws curves as inline SVG. The SVG contains no text from a run, so it needs no escaping.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "framework/output/html/curve.h"

namespace keel {

// Curves are downsampled to this many spans of steps, which is more than a chart can resolve.
inline constexpr int kChartSpans = 400;

// Draws one curve for each run. At least one curve must have points. A value that is not finite
// breaks the line, and is marked with a cross above the chart.
// `classes` are those of the SVG element. With `is_log`, SuitsLogScale must hold.
std::string ChartSvg(const std::vector<Curve>& curves, std::string_view classes, bool is_log);

// Whether no finite value is negative, and some are positive. A 0 is drawn on the bottom edge.
bool SuitsLogScale(const std::vector<Curve>& curves);

// Draws a short sample of the line style of the run at this index, for a legend.
std::string SwatchSvg(size_t run);

}  // namespace keel
