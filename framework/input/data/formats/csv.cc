// CSV and TSV: a header and rows, quoted as RFC 4180 says.
#include <algorithm>
#include <set>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/strip.h>
#include <nlohmann/json.hpp>

#include "framework/core/base/text.h"
#include "framework/core/registry/registry.h"
#include "framework/input/data/formats/built_in.h"
#include "framework/input/data/formats/lines.h"
#include "framework/input/data/formats/records.h"

namespace keel {
namespace {

constexpr std::string_view kKnownSeparators = ",;\t";

struct CsvSyntax {
  char separator;
  bool spaced = false;  // A space follows each separator, and is not part of the cell.

  bool EndsCell(char c) const { return c == separator || c == '\n' || c == '\r'; }
};

// Cells are kept as they are written, with their quotes.
using Cells = std::vector<std::string_view>;

absl::StatusOr<std::string_view> TakeCell(std::string_view& rest, CsvSyntax syntax) {
  const std::string_view start = rest;
  if (!absl::ConsumePrefix(&rest, "\"")) {
    while (!rest.empty() && !syntax.EndsCell(rest.front())) rest.remove_prefix(1);
    return start.substr(0, start.size() - rest.size());
  }
  do {
    rest.remove_prefix(std::min(rest.find('"'), rest.size()));
    if (!absl::ConsumePrefix(&rest, "\"")) return InputError("a quote is never closed");
  } while (absl::ConsumePrefix(&rest, "\""));
  const std::string_view cell = start.substr(0, start.size() - rest.size());
  while (rest.starts_with(' ')) rest.remove_prefix(1);
  if (rest.empty() || syntax.EndsCell(rest.front())) return cell;
  return InputError(
      "text follows the closing quote of ", Quoted(cell),
      ". A cell that starts with a quote ends with one, and those inside are doubled");
}

absl::StatusOr<Cells> TakeCells(std::string_view& rest, CsvSyntax syntax) {
  for (Cells cells;;) {
    KEEL_ASSIGN_OR_RETURN(cells.emplace_back(), TakeCell(rest, syntax));
    if (!rest.starts_with(syntax.separator)) {
      TakeLine(rest);
      return cells;
    }
    rest.remove_prefix(1);
    if (syntax.spaced) absl::ConsumePrefix(&rest, " ");
  }
}

absl::StatusOr<std::string> TextOf(std::string_view cell) {
  if (!cell.starts_with('"')) return CleanText(cell);
  return CleanText(absl::StrReplaceAll(cell.substr(1, cell.size() - 2), {{"\"\"", "\""}}));
}

// Spreadsheets write an empty row as separators alone.
void SkipEmptyRows(std::string_view& rest) {
  for (std::string_view after = rest; !after.empty(); rest = after) {
    if (TakeLine(after).find_first_not_of(",;\t ") != std::string_view::npos) return;
  }
}

// Excel's way to name the separator, as in "sep=;".
std::optional<char> TakeSepLine(std::string_view& rest) {
  std::string_view after = rest;
  std::string_view line = TakeLine(after);
  if (absl::ConsumePrefix(&line, "\"")) absl::ConsumeSuffix(&line, "\"");
  if (line.size() != 5 || !absl::StartsWithIgnoreCase(line, "sep=")) return std::nullopt;
  rest = after;
  return line.back();
}

absl::StatusOr<char> DetectSeparator(std::string_view header, char usual) {
  std::set<char> found;
  bool in_quotes = false;
  for (const char c : header) {
    if (c == '"') in_quotes = !in_quotes;
    if (in_quotes) continue;
    if (c == '\n' || c == '\r') break;
    if (absl::StrContains(kKnownSeparators, c)) found.insert(c);
  }
  if (found.empty() || found.contains(usual)) return usual;
  if (found.size() == 1) return *found.begin();
  return InputError("the header has more than one kind of separator; set data.separator");
}

struct Table {
  absl::StatusOr<std::string_view> Take(std::string_view& rest) const {
    const std::string_view start = rest;
    KEEL_RETURN_IF_ERROR(TakeCells(rest, syntax).status());
    return start.substr(0, start.size() - rest.size());
  }

  absl::Status Visit(std::string_view record, const RowVisitor& visit) const {
    KEEL_ASSIGN_OR_RETURN(const Cells cells, TakeCells(record, syntax));
    if (std::ranges::all_of(cells, [](auto cell) { return IsBlank(cell) || cell == "\"\""; })) {
      return absl::OkStatus();
    }
    if (cells.size() != names.size()) {
      return InputError("the row has ", Counted(std::ssize(cells), "cell"), " and the header has ",
                        names.size(), ". The header comes first, with no title above it, and a ",
                        "cell with a line break or the separator ", Quoted({&syntax.separator, 1}),
                        " needs quotes");
    }
    Json fields = Json::object();
    for (size_t i = 0; i < cells.size(); ++i) {
      if (names[i].empty()) continue;
      Json& field = fields[names[i]];
      if (cells[i].empty()) continue;  // Null. Empty text is written as "".
      KEEL_ASSIGN_OR_RETURN(field, TextOf(cells[i]));
    }
    return visit({.fields = fields, .repeated_keys = {}, .all_text = true});
  }

  CsvSyntax syntax;
  std::vector<std::string> names;  // "" for a column without one, such as pandas' index.
};

absl::StatusOr<Table> TakeHeader(std::string_view& rest, std::optional<char> separator,
                                 char usual) {
  const std::string_view start = rest.substr(0, kLongestRowBytes);
  if (!separator) {
    KEEL_ASSIGN_OR_RETURN(separator, DetectSeparator(start, usual));
  }
  Table table = {.syntax = {.separator = *separator, .spaced = true}, .names = {}};
  std::string_view after = start;
  KEEL_ASSIGN_OR_RETURN(const Cells cells, TakeCells(after, table.syntax));
  if (after.empty() && start.size() < rest.size()) return RowTooLong();
  rest.remove_prefix(start.size() - after.size());

  table.syntax.spaced = std::all_of(cells.begin() + 1, cells.end(),
                                    [](std::string_view cell) { return cell.data()[-1] == ' '; });
  std::set<std::string> seen;
  for (const std::string_view cell : cells) {
    KEEL_ASSIGN_OR_RETURN(std::string name, TextOf(cell));
    absl::StripAsciiWhitespace(&name);
    if (!name.empty() && !seen.insert(name).second) {
      return InputError("the header has the column ", Quoted(name), " more than once");
    }
    table.names.push_back(std::move(name));
  }
  return table;
}

template <char kUsualSeparator>
class SeparatedValues : public DataFormat {
 public:
  explicit SeparatedValues(Options& options) : separator_(ReadSeparator(options)) {}

  absl::StatusOr<std::vector<RowBlock>> Split(const fs::path& path) const override {
    KEEL_ASSIGN_OR_RETURN(const TextFile file, TextFile::Open(path));
    return SplitTable(file, separator_, kUsualSeparator);
  }

 private:
  std::optional<char> separator_;
};

KEEL_REGISTER(DataFormat, "csv", SeparatedValues<','>, "Comma-separated values, with a header row");
KEEL_REGISTER(DataFormat, "tsv", SeparatedValues<'\t'>, "Tab-separated values, with a header row");

}  // namespace

std::optional<char> ReadSeparator(Options& options) {
  const std::string given =
      options.String("separator", "",
                     "The separator of CSV or TSV cells: a punctuation mark or \"tab\". By default "
                     "it is the one in the header row");
  if (given.empty()) return std::nullopt;
  if (given == "tab" || given == "\t" || given == "\\t") return '\t';
  if (given.size() == 1 && absl::ascii_ispunct(given[0]) && given != "\"") return given[0];
  options.Refuse("separator", "must be \"tab\" or one punctuation mark other than a quote");
  return std::nullopt;
}

absl::StatusOr<std::vector<RowBlock>> SplitTable(const TextFile& file,
                                                 std::optional<char> separator, char usual) {
  std::string_view rest = file.text;
  const std::optional<char> declared = TakeSepLine(rest);
  SkipEmptyRows(rest);
  const std::string_view header = rest;
  const absl::StatusOr<Table> table = TakeHeader(rest, separator ? separator : declared, usual);
  if (!table.ok()) return WithContext(table.status(), file.PlaceOf(header));
  return SplitRecords(file, rest,
                      {.take = std::bind_front(&Table::Take, *table),
                       .visit = std::bind_front(&Table::Visit, *table)});
}

}  // namespace keel
