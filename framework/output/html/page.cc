#include "framework/output/html/page.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

#include "framework/core/base/text.h"

namespace keel {
namespace {

constexpr std::string_view kHead = R"(
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>
body { max-width: 1500px; margin: 0 auto; padding: 0 24px 48px; background: #f5f6f8;
       color: #1c2430; font: 14px/1.45 system-ui, "Liberation Sans", sans-serif; }
h1 { margin: 24px 0 12px; font-size: 24px; }
h2 { margin: 22px 0 10px; font-size: 17px; overflow-wrap: anywhere; }
p, small, .absent { color: #5a6575; }
p { margin: -4px 0 10px; }
nav { position: sticky; top: 0; display: flex; flex-wrap: wrap; gap: 2px 20px; max-height: 20vh;
      overflow: auto; margin-top: 8px; padding: 10px 0; background: #f5f6f8;
      border-bottom: 1px solid #dde1e7; }
figure, .sheet { margin: 0; background: #fff; border: 1px solid #dde1e7; border-radius: 8px; }
figure { padding: 10px 12px 6px; break-inside: avoid; }
figcaption { font-weight: 600; overflow-wrap: anywhere; }
.charts { display: grid; grid-template-columns: repeat(auto-fill, minmax(320px, 1fr)); gap: 12px; }
.sheet { overflow-x: auto; margin-bottom: 12px; }
table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: 5px 14px; text-align: left; vertical-align: top; }
th { font-weight: 600; white-space: nowrap; }
td { min-width: 8em; overflow-wrap: anywhere; white-space: pre-wrap; }
tr + tr { border-top: 1px solid #edf0f3; }
tr + tr th { width: 1%; font-weight: 400; }
tr.differs { background: #fff4d6; }
tr.differs th { font-weight: 600; }
tr.differs th::after { content: " \2260"; }
.overview td { min-width: 0; white-space: pre; }
.option { background: #fff4d6; }
.place { display: inline-block; width: 2em; font-weight: 600; }
label { font-weight: 600; cursor: pointer; }
svg { display: block; }
body:has(#smooth:checked) .raw, body:has(#log:checked) .linear,
body:not(:has(#smooth:checked)) .smooth, body:not(:has(#log:checked)) .log { display: none; }
svg text { fill: #5a6575; font-size: 10.5px; }
path { fill: none; stroke-width: 1.6; stroke-linecap: round; stroke-linejoin: round; }
.swatch { display: inline-block; width: 33px; height: 11px; margin-right: 6px; }
.grid { stroke: #e9ecf0; stroke-width: 1; }
.axis { stroke: #a6aebb; stroke-width: 1; }
.dense { stroke-width: 1; stroke-opacity: 0.8; }
.dots { stroke-width: 4.5; }
</style>
)";

}  // namespace

std::string Escaped(std::string_view text) {
  return absl::StrReplaceAll(
      Printable(text),
      {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}, {"'", "&#39;"}});
}

std::string Page(std::string_view title, std::string_view body) {
  return absl::StrCat(kDoctype, kHead, "<title>", Escaped(title), "</title>\n", body, "</html>\n");
}

}  // namespace keel
