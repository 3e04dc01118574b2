// Curves as inline SVG, which holds nothing but numbers.
#pragma once

#include <string>
#include <vector>

#include "framework/output/html/curve.h"

namespace keel {

// More than a chart has room to show. Curves are thinned to this many spans.
inline constexpr int kChartSpans = 400;

// A curve for each run, of which some may be empty but not all. A value that is not finite breaks
// the line, and is marked with a cross above the chart.
std::string ChartSvg(const std::vector<Curve>& curves);

// A sample of the line with which the run at this index is drawn.
std::string SwatchSvg(size_t run);

}  // namespace keel
