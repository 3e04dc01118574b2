// The sections of a report that hold charts. All of these functions return HTML.
#pragma once

#include <string>
#include <string_view>

#include "framework/output/html/comparison.h"

namespace keel {

// The legend, with the switches for smoothing and for the log scale.
std::string LegendHtml(const Comparison& all);

// The charts of the section "Training", "Evaluation" or "Performance". A metric that never changes,
// or that equals an earlier one, gets a few words instead.
std::string ChartsHtml(const Comparison& all, std::string_view section);

// How each run differs from the first. It is empty for a single run.
std::string DifferencesHtml(const Comparison& all);

}  // namespace keel
