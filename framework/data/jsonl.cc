// JSON Lines: one JSON object a line.
#include <algorithm>
#include <array>
#include <set>
#include <string>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <nlohmann/json.hpp>

#include "framework/base/text.h"
#include "framework/data/format.h"
#include "framework/registry/registry.h"

namespace keel {
namespace {

constexpr size_t kBlockBytes = size_t{1} << 19;

// Names the kinds of file that are most often taken for JSON Lines, by their first bytes.
absl::Status RefuseOtherFormats(std::string_view bytes, const fs::path& path) {
  constexpr auto kSignatures = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"\x1F\x8B", "it is compressed with gzip; unpack it first"},
      {"\x28\xB5\x2F\xFD", "it is compressed with zstd; unpack it first"},
      {"PK\x03\x04", "it is a zip archive or a spreadsheet, not JSON Lines"},
      {"PAR1", "it is a Parquet file, not JSON Lines"},
      {"version https://git-lfs", "it is a Git LFS pointer; fetch the data with `git lfs pull`"},
  });
  for (const auto& [signature, problem] : kSignatures) {
    if (bytes.starts_with(signature)) {
      return InputError("cannot read ", Printable(path.string()), ": ", problem);
    }
  }
  return absl::OkStatus();
}

// The keys of a valid JSON object as they are written, quotes included.
std::vector<std::string_view> WrittenKeys(std::string_view object) {
  std::vector<std::string_view> keys;
  std::string_view last_string;
  int depth = 0;
  for (size_t at = 0; at < object.size(); ++at) {
    if (object[at] == '"') {
      const size_t start = at++;
      while (object[at] != '"') at += object[at] == '\\' ? 2 : 1;
      last_string = object.substr(start, at + 1 - start);
    } else if (object[at] == '{' || object[at] == '}') {
      depth += object[at] == '{' ? 1 : -1;
    } else if (object[at] == ':' && depth == 1) {
      keys.push_back(last_string);
    }
  }
  return keys;
}

// The parser keeps the last value of a repeated key and says nothing, so they are counted here.
std::vector<std::string> RepeatedKeys(std::string_view line, const Json& fields) {
  const std::vector<std::string_view> written = WrittenKeys(line);
  if (written.size() == fields.size()) return {};
  std::set<std::string> seen;
  std::vector<std::string> repeated;
  for (const std::string_view spelling : written) {
    auto key = Json::parse(spelling).get<std::string>();
    if (!seen.insert(key).second) repeated.push_back(std::move(key));
  }
  return repeated;
}

// Adds the likely cause to the parser's complaint about a line.
absl::Status ExplainBadLine(std::string_view line, std::string_view complaint) {
  std::string_view cause;
  if (absl::StrContains(line, "}\r{")) {
    cause = ". Lines end in a bare carriage return; save the file with LF or CRLF line ends";
  } else if (absl::StrContains(complaint, "unexpected end of input")) {
    cause = ". The row is cut short or pretty-printed; `jq -c .` puts each object on one line";
  } else if (absl::StrContains(complaint, "expected end of input")) {
    cause = ". A line holds one object, with no comma or anything else after it";
  } else if (absl::StrContains(complaint, "UTF-8")) {
    cause = ". Save the file as UTF-8";
  } else if (!absl::StripLeadingAsciiWhitespace(line).starts_with('{')) {
    cause = ". Every line must be a JSON object, so no header, comment or code fence";
  } else if (absl::StrContains(line, "NaN") || absl::StrContains(line, "Infinity")) {
    cause = ". JSON has no NaN or Infinity; if a value is one, write null";
  }
  // The parser saw this line alone, so its line number would mislead.
  return InputError(absl::StrReplaceAll(complaint, {{"at line 1, ", "at "}}), cause);
}

absl::Status VisitLine(std::string_view line, const RowVisitor& visit) {
  const std::string_view content = absl::StripAsciiWhitespace(line);
  if (content.empty()) return absl::OkStatus();
  if (content.starts_with('[')) {
    return InputError("expected one JSON object a line, found a JSON array; ",
                      "`jq -c '.[]'` turns an array of rows into lines");
  }
  const absl::StatusOr<Json> fields = ParseJsonObject(line);
  if (!fields.ok()) return ExplainBadLine(line, fields.status().message());
  return visit({.fields = *fields, .repeated_keys = RepeatedKeys(line, *fields)});
}

// A RowBlock of whole lines.
struct Lines {
  absl::Status operator()(const RowVisitor& visit) const {
    int64_t number = first_number;
    for (const std::string_view line : absl::StrSplit(text, '\n')) {
      if (const absl::Status status = VisitLine(line, visit); !status.ok()) {
        return WithContext(status, absl::StrCat(Printable(path.string()), ":", number));
      }
      ++number;
    }
    file.DropPages();
    return absl::OkStatus();
  }

  fs::path path;
  MappedFile file;  // Owns `text`.
  std::string_view text;
  int64_t first_number;
};

class JsonLines : public DataFormat {
 public:
  absl::StatusOr<std::vector<RowBlock>> Split(const fs::path& path) const override {
    KEEL_ASSIGN_OR_RETURN(const MappedFile file, MappedFile::Open(path));
    KEEL_RETURN_IF_ERROR(RefuseOtherFormats(file.bytes(), path));
    KEEL_ASSIGN_OR_RETURN(std::string_view rest, AsUtf8Text(file.bytes(), path));
    std::vector<RowBlock> blocks;
    for (int64_t line_number = 1; !rest.empty();) {
      const size_t last = std::min(rest.find('\n', kBlockBytes), rest.size() - 1);
      const std::string_view text = rest.substr(0, last + 1);
      blocks.emplace_back(
          Lines{.path = path, .file = file, .text = text, .first_number = line_number});
      line_number += std::ranges::count(text, '\n');
      rest.remove_prefix(text.size());
      file.DropPages();
    }
    return blocks;
  }
};

KEEL_REGISTER(DataFormat, "jsonl", JsonLines, "One JSON object a line, in UTF-8");

}  // namespace
}  // namespace keel
