#include "framework/input/tokenizer/normalizer.h"

#include <algorithm>
#include <ranges>
#include <string>

#include <absl/strings/ascii.h>

#include "framework/input/tokenizer/description.h"
#include "framework/input/tokenizer/unicode.h"

namespace keel {
namespace {

// Records `part` as replaced, except for the prefix that it shares with `replacement`.
void ReplaceDifference(std::string_view part, std::string_view replacement, RewrittenText& result) {
  const size_t same = std::ranges::mismatch(part, replacement).in1 - part.begin();
  result.Keep(part.substr(0, same));
  if (part != replacement) result.Replace(part.substr(same), replacement.substr(same));
}

// An ASCII character never combines with what precedes it, so each run of non-ASCII characters can
// be normalised separately.
void WriteNfc(std::string_view text, RewrittenText& result) {
  const auto is_ascii = [](char byte) { return absl::ascii_isascii(byte); };
  while (!text.empty()) {
    auto run = std::ranges::find_if_not(text, is_ascii);
    const auto end = std::find_if(run, text.end(), is_ascii);
    // The preceding ASCII character may combine with an accent in the run.
    if (run != text.begin()) --run;
    result.Keep({text.begin(), run});
    ReplaceDifference({run, end}, ToNfc({run, end}), result);
    text = {end, text.end()};
  }
}

}  // namespace

absl::StatusOr<Normalizer::Step> Normalizer::ReadStep(const Json& step) {
  const std::string& type = Text(step.at("type"));
  if (type == "NFC") return Step{WriteNfc};
  if (type == "Prepend") {
    return Step{[prefix = Text(step.at("prepend"))](std::string_view text, RewrittenText& result) {
                  result.Insert(prefix);
                  result.Keep(text);
                },
                /*prepends=*/true};
  }
  if (type == "Replace") {
    KEEL_ASSIGN_OR_RETURN(const Replacement replacement, ReadReplacement(step));
    return Step{[replacement](std::string_view text, RewrittenText& result) {
      result.ReplaceEach(text, replacement.pattern, replacement.content);
    }};
  }
  return Unsupported(type);
}

absl::StatusOr<Normalizer> Normalizer::Read(const Json& stage) {
  Normalizer normalizer;
  for (const Json* step : StepsOf(stage, "normalizers")) {
    KEEL_ASSIGN_OR_RETURN(normalizer.steps_.emplace_back(), ReadStep(*step));
  }
  return normalizer;
}

Normalizer::Result Normalizer::Apply(std::string_view text, bool continues) const {
  Result result = {.text = text, .versions = {}};
  if (text.empty()) return result;  // Prepend does not apply to an empty text.
  for (const Step& step : steps_) {
    if (continues && step.prepends) continue;
    RewrittenText& version = result.versions.emplace_back();
    step.rewrite(result.text, version);
    result.text = version.text();
  }
  return result;
}

void Normalizer::Result::MapBack(std::span<Token> tokens) const {
  for (const RewrittenText& version : std::views::reverse(versions)) version.MapBack(tokens);
}

}  // namespace keel
