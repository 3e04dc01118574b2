// JSON Lines: one JSON object a line.
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <nlohmann/json.hpp>

#include "framework/core/registry/registry.h"
#include "framework/input/data/formats/built_in.h"
#include "framework/input/data/formats/json_hints.h"
#include "framework/input/data/formats/lines.h"
#include "framework/input/data/formats/records.h"

namespace keel {
namespace {

// Adds the likely cause to the parser's complaint about a line.
absl::Status ExplainBadLine(std::string_view line, std::string_view complaint) {
  std::string_view cause;
  if (absl::StrContains(complaint, "unexpected end of input")) {
    cause =
        ". The row is cut short or pretty-printed; `jq -c .` puts each object on one line, and "
        "`jq -c '.KEY[]'` does so for rows that are listed under a key";
  } else if (absl::StrContains(complaint, "expected end of input")) {
    cause = ". A line holds one object, with no comma or anything else after it";
  } else if (BlamesEncoding(complaint)) {
    cause = kCodePageHint;
  } else if (!absl::StripLeadingAsciiWhitespace(line).starts_with('{')) {
    cause = ". Every line must be a JSON object, so no header, comment or code fence";
  } else if (MentionsNotFinite(line)) {
    cause = kNotFiniteHint;
  }
  // The parser saw this line alone, so its line number would mislead.
  return InputError(absl::StrReplaceAll(complaint, {{"at line 1, ", "at "}}), cause);
}

absl::Status VisitLine(std::string_view line, const RowVisitor& visit) {
  if (IsBlank(line)) return absl::OkStatus();
  if (absl::StripLeadingAsciiWhitespace(line).starts_with('[')) {
    return InputError("expected one JSON object a line, found a JSON array; ",
                      "data.format = \"json\" reads a file that is one array of rows");
  }
  const absl::StatusOr<Json> fields = ParseJsonObject(line);
  if (!fields.ok()) return ExplainBadLine(line, fields.status().message());
  return visit({.fields = *fields,
                .repeated_keys = RepeatedJsonKeys(line, *fields),
                .in_order = [line] { return nlohmann::ordered_json::parse(line); }});
}

class JsonLines : public DataFormat {
 public:
  absl::StatusOr<std::vector<RowBlock>> Split(const fs::path& path) const override {
    KEEL_ASSIGN_OR_RETURN(const TextFile file, TextFile::Open(path));
    return SplitJsonLines(file);
  }
};

KEEL_REGISTER(DataFormat, "jsonl", JsonLines, "JSON Lines: one JSON object on each line");

}  // namespace

std::vector<RowBlock> SplitJsonLines(const TextFile& file) {
  return SplitRecords(file, file.text, {.take = TakeLine, .visit = VisitLine});
}

}  // namespace keel
