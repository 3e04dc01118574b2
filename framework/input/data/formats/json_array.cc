// JSON whose rows may span lines: one array of rows, or pretty-printed rows one after another. The
// text is cut into rows first, and so is never parsed or held as a whole.
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/strip.h>
#include <nlohmann/json.hpp>

#include "framework/core/registry/registry.h"
#include "framework/input/data/formats/built_in.h"
#include "framework/input/data/formats/json_hints.h"
#include "framework/input/data/formats/lines.h"
#include "framework/input/data/formats/records.h"
#include "framework/input/data/formats/signatures.h"

namespace keel {
namespace {

// Only follows strings and brackets; the parser judges the rest.
absl::StatusOr<std::string_view> TakeElement(std::string_view& rest) {
  int64_t depth = 0;
  size_t end = 0;
  for (; end < rest.size() && (depth > 0 || rest[end] != ','); ++end) {
    const char c = rest[end];
    if (c == ']' && depth == 0) {
      return InputError("the array ends after this row, but the file goes on. It must be one ",
                        "array of objects, or have one object a line");
    }
    if (c == '"') end = EndOfJsonString(rest, end);
    if (c == '[' || c == '{') ++depth;
    if (c == ']' || c == '}') --depth;
  }
  const std::string_view element = rest.substr(0, end);
  rest = absl::StripLeadingAsciiWhitespace(rest.substr(std::min(end + 1, rest.size())));
  return element;
}

// Takes the text up to the brace that closes the object at its start, or else all of it.
absl::StatusOr<std::string_view> TakeObject(std::string_view& rest) {
  if (!rest.starts_with('{')) {
    return InputError("expected another JSON object or the end of the file. Rows with commas ",
                      "between them must be inside [ and ]");
  }
  size_t end = 1;
  for (int64_t depth = 1; depth > 0 && end < rest.size(); ++end) {
    const char c = rest[end];
    if (c == '"') end = EndOfJsonString(rest, end);
    if (c == '{') ++depth;
    if (c == '}') --depth;
  }
  const std::string_view object = rest.substr(0, end);
  rest = absl::StripLeadingAsciiWhitespace(rest.substr(object.size()));
  return object;
}

absl::Status ExplainBadElement(std::string_view element, std::string_view complaint) {
  std::string_view cause;
  if (BlamesEncoding(complaint)) {
    cause = kCodePageHint;
  } else if (absl::StrContains(complaint, "expected end of input")) {
    cause = ". A comma must follow each row but the last";
  } else if (MentionsNotFinite(element)) {
    cause = kNotFiniteHint;
  } else if (absl::StrContains(element, "//") && absl::StrContains(complaint, "invalid literal")) {
    cause = ". JSON has no comments";
  }
  return InputError(absl::StrReplaceAll(complaint, {{"at line ", "at the row's line "}}), cause);
}

absl::Status VisitElement(std::string_view element, const RowVisitor& visit) {
  const absl::StatusOr<Json> fields = ParseJsonObject(element);
  if (!fields.ok()) return ExplainBadElement(element, fields.status().message());
  return visit({.fields = *fields,
                .repeated_keys = RepeatedJsonKeys(element, *fields),
                .in_order = [element] { return nlohmann::ordered_json::parse(element); }});
}

class JsonArray : public DataFormat {
 public:
  absl::StatusOr<std::vector<RowBlock>> Split(const fs::path& path) const override {
    KEEL_ASSIGN_OR_RETURN(const TextFile file, TextFile::Open(path));
    std::string_view rest = absl::StripAsciiWhitespace(file.text);
    const bool is_one_line = rest.starts_with('{') && !TakeLine(rest).empty() && rest.empty();
    if (is_one_line || StartsWithPrettyPrintedRow(file.text)) return SplitJsonObjects(file);
    return SplitJsonArray(file);
  }
};

KEEL_REGISTER(DataFormat, "json", JsonArray,
              "One JSON array of objects, or pretty-printed objects that follow each other");

}  // namespace

absl::StatusOr<std::vector<RowBlock>> SplitJsonArray(const TextFile& file) {
  std::string_view elements = absl::StripAsciiWhitespace(file.text);
  if (elements.empty()) return std::vector<RowBlock>();
  if (!absl::ConsumePrefix(&elements, "[")) {
    return Unreadable(file.path,
                      "it does not start with [, so it is no JSON array; "
                      "data.format = \"jsonl\" reads one object a line");
  }
  if (!absl::ConsumeSuffix(&elements, "]")) {
    return Unreadable(file.path, "it does not end with ], so it is cut short or has other text");
  }
  return SplitRecords(file, absl::StripAsciiWhitespace(elements),
                      {.take = TakeElement, .visit = VisitElement, .numbered = true});
}

bool StartsWithPrettyPrintedRow(std::string_view text) {
  text = absl::StripAsciiWhitespace(text).substr(0, kLongestRowBytes);
  if (!text.starts_with('{')) return false;
  const std::string_view object = TakeObject(text).value_or("");
  std::string_view later_lines = object;
  TakeLine(later_lines);
  if (later_lines.empty()) return false;
  // In JSON Lines whose first row is cut short, the second line starts another row.
  return !absl::StripLeadingAsciiWhitespace(later_lines).starts_with('{') ||
         ParseJsonObject(object).ok();
}

std::vector<RowBlock> SplitJsonObjects(const TextFile& file) {
  const std::string_view objects = absl::StripAsciiWhitespace(file.text);
  const auto visit_object = [size = objects.size()](std::string_view object,
                                                    const RowVisitor& visit) {
    return VisitElement(object, [&](const Row& row) -> absl::Status {
      absl::Status status = visit(row);
      if (!IsInputError(status) || object.size() < size) return status;
      return InputError(status.message(), ". The whole file was read as one row; if its rows are ",
                        "listed under a key, `jq -c '.KEY[]'` extracts them");
    });
  };
  return SplitRecords(file, objects, {.take = TakeObject, .visit = visit_object, .numbered = true});
}

}  // namespace keel
