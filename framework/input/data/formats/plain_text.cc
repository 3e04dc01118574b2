// Plain text for pretraining: each document is a row {"text": ...}.
#include <nlohmann/json.hpp>

#include "framework/core/registry/registry.h"
#include "framework/input/data/formats/built_in.h"
#include "framework/input/data/formats/lines.h"
#include "framework/input/data/formats/records.h"

namespace keel {
namespace {

// A document starts and ends with a line that is not blank, and lacks the last line's end.
std::string_view TakeDocument(DocumentUnit unit, std::string_view& rest) {
  std::string_view document = TakeLine(rest);
  if (IsBlank(document) || unit == DocumentUnit::kLine) return document;
  while (!rest.empty()) {
    const std::string_view line = TakeLine(rest);
    if (!IsBlank(line)) {
      document = {document.begin(), line.end()};
    } else if (unit == DocumentUnit::kParagraph) {
      break;
    }
  }
  return document;
}

absl::Status VisitDocument(std::string_view document, const RowVisitor& visit) {
  if (IsBlank(document)) return absl::OkStatus();
  Json fields;
  KEEL_ASSIGN_OR_RETURN(fields["text"], CleanText(document));
  return visit({.fields = fields, .repeated_keys = {}});
}

class PlainText : public DataFormat {
 public:
  explicit PlainText(Options& options) : unit_(ReadDocumentUnit(options)) {}

  absl::StatusOr<std::vector<RowBlock>> Split(const fs::path& path) const override {
    KEEL_ASSIGN_OR_RETURN(const TextFile file, TextFile::Open(path));
    return SplitDocuments(file, unit_);
  }

 private:
  DocumentUnit unit_;
};

KEEL_REGISTER(DataFormat, "text", PlainText,
              "Plain text, in which each line, paragraph or file is one document");

}  // namespace

DocumentUnit ReadDocumentUnit(Options& options) {
  const std::string unit = options.Choice("document", {"line", "paragraph", "file"},
                                          "What counts as one document in a plain text file");
  if (unit == "line") return DocumentUnit::kLine;
  return unit == "paragraph" ? DocumentUnit::kParagraph : DocumentUnit::kFile;
}

std::vector<RowBlock> SplitDocuments(const TextFile& file, DocumentUnit unit) {
  return SplitRecords(file, file.text,
                      {.take = std::bind_front(TakeDocument, unit), .visit = VisitDocument});
}

}  // namespace keel
