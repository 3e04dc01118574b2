// The pieces of HTML that a report's sections share. String parameters are HTML too.
#pragma once

#include <string>
#include <string_view>

#include <absl/strings/str_cat.h>

#include "framework/output/html/chart.h"
#include "framework/output/html/comparison.h"
#include "framework/output/html/page.h"

namespace keel {

inline std::string Element(std::string_view tag, std::string_view inside,
                           std::string_view kind = "") {
  return absl::StrCat("<", tag, kind.empty() ? "" : absl::StrCat(" class=\"", kind, "\""), ">",
                      inside, "</", tag, ">");
}

// A table cell that says why it has no value.
inline std::string Absent(std::string_view why) { return Element("td", why, "absent"); }

inline std::string Table(const std::string& header, const std::string& rows) {
  return Element("div", Element("table", Element("tr", header) + "\n" + rows), "sheet");
}

// A run's name, after a sample of its line.
inline std::string RunLabel(const Comparison& all, size_t run) {
  return SwatchSvg(run) + Escaped(all.runs[run].name);
}

// The labels of the runs from `first` on, each in an element `tag`.
inline std::string RunLabels(const Comparison& all, std::string_view tag, size_t first = 0) {
  std::string labels;
  for (size_t run = first; run < all.runs.size(); ++run) labels += Element(tag, RunLabel(all, run));
  return labels;
}

}  // namespace keel
